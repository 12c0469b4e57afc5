// Copies a table with its history, and adapts tables to a folder that they were moved to.
#pragma once

#include <cstdint>
#include <string>

#include "bergy/catalog.h"
#include "bergy/maintenance.h"

namespace bergy {

struct CopyOptions {
  /// An empty folder, for a new copy. By default the target's catalog chooses.
  std::string location;
};

/// What was new in this run.
struct CopyResult {
  int64_t snapshots = 0;
  int64_t files = 0;
  int64_t bytes = 0;
};

/// Copies a table with all its snapshots and refs, to any catalog and store. Calling it again resumes an
/// interrupted copy, or copies only what is new. Throws AlreadyExistsError if the target is no copy of this
/// table, and InvalidInputError if it has been changed since.
CopyResult copy_table(const Catalog& source_catalog, const Identifier& source, const Catalog& target_catalog,
                      const Identifier& target, const CopyOptions& options = {},
                      const Resources& resources = {});

/// Makes a table whose folder was moved or copied name its own files, so that it can be changed again. It
/// copies no data, and does not touch the original. False if the table did already.
bool relocate_table(const Catalog& catalog, const Identifier& name, const Resources& resources = {});
/// The same for all of a catalog's tables and views. Gives how many tables needed it.
int64_t relocate_catalog(const Catalog& catalog, const Resources& resources = {});

}  // namespace bergy
