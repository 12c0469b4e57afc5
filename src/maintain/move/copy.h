// Copies a table with its history to another place, or adapts its paths to one.
#pragma once

#include "bergy/tools/copy.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// The property of a copy that has the identity of its source.
inline constexpr const char* kCopyOf = "bergy.copy-of";

struct CopyRules {
  /// The copy keeps the snapshots that its source loses, now and in every later run.
  bool is_backup = false;
  /// But not in this one.
  bool prunes = false;
};

CopyResult copy_table(const Job& source, const Job& target, const std::string& location,
                      CopyRules rules = {});
/// Whether `copy_table` made it, and nothing else has committed to it since.
bool is_unchanged_copy(const TableMetadata& table);
/// The jobs' names give only the namespaces.
std::vector<CopiedObject> copy_namespace(const Job& source, const Job& target,
                                         const NamespaceCopyOptions& options);
/// With those above it. Gives whether it was missing.
bool create_namespace_if_missing(table::Catalog& catalog, const Namespace& name);
/// Of the catalog that holds the job's name.
std::string catalog_name_of(const Job& job);

bool relocate(const Job& job);
/// All the tables and views of the job's catalog.
int64_t relocate_catalog(const Job& job);
TablePathResult rewrite_table_path(const Job& job, const TablePathOptions& options);

/// Whether `copy_table` made it, and nothing else has committed to it since.
bool is_unchanged_copy(const TableMetadata& table);

}  // namespace bergy::maintain
