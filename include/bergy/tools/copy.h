// Copies a table with its history, or a namespace or a catalog, and adapts tables to a folder that they were
// moved to.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/maintenance.h"

namespace bergy {

struct CopyOptions {
  /// An empty folder, for a new copy. By default the target's catalog chooses.
  std::string location;
  /// For a copy that `copy_namespace` has made: let go of the snapshots that the source no longer has.
  bool prune = false;
};

/// What was new in this run.
struct CopyResult {
  int64_t snapshots = 0;
  int64_t files = 0;
  int64_t bytes = 0;
  /// False if the copy was up to date.
  bool has_changed = false;
};

/// Copies a table with all its snapshots and refs, to any catalog and store. A namespace that is missing is
/// created. Calling it again resumes an
/// interrupted copy, or copies only what is new. Throws AlreadyExistsError if the target is no copy of this
/// table, and InvalidInputError if it has been changed since.
CopyResult copy_table(const Catalog& source_catalog, const Identifier& source, const Catalog& target_catalog,
                      const Identifier& target, const CopyOptions& options = {},
                      const Resources& resources = {});

/// What became of one namespace, table or view.
struct CopiedObject {
  enum class Outcome : uint8_t { kCopied, kUpToDate, kLeftAlone, kPruned, kFailed };

  /// `namespace`, `table` or `view`.
  std::string kind;
  /// In the target's catalog.
  std::string name;
  Outcome outcome = Outcome::kCopied;
  /// Why it was left alone, or failed.
  std::string reason;
  /// Of a table.
  CopyResult added;
};

/// Such as `up to date`.
std::string_view to_string(CopiedObject::Outcome outcome);

struct NamespaceCopyOptions {
  /// Lets go of the backups of the tables, views and snapshots that this source no longer has, and replaces
  /// that of a table that has been dropped and created again. Without it, the target loses none of these.
  bool prune = false;
  /// May be empty. Hears of each object as it is done, also of those that fail.
  std::function<void(const CopiedObject&)> report;
};

/// Copies a namespace with all below it, or for `Namespace()` the whole catalog: tables as `copy_table` does,
/// views, and the namespaces' properties. Into the root, `Namespace()`, a namespace keeps its name. It is an
/// incremental backup, and with source and target exchanged it restores what is missing. Anything in the
/// target that is not an unchanged copy stays as it is. If some objects fail, the others are still done, and
/// then it throws an Error that names them.
std::vector<CopiedObject> copy_namespace(const Catalog& source_catalog, const Namespace& source,
                                         const Catalog& target_catalog, const Namespace& target,
                                         const NamespaceCopyOptions& options = {},
                                         const Resources& resources = {});

/// Makes a table whose folder was moved or copied name its own files, so that it can be changed again. It
/// copies no data, and does not touch the original. False if the table did already.
bool relocate_table(const Catalog& catalog, const Identifier& name, const Resources& resources = {});
/// The same for all of a catalog's tables and views, and the tables that it can undrop. Gives how many tables
/// needed it.
int64_t relocate_catalog(const Catalog& catalog, const Resources& resources = {});

}  // namespace bergy
