// Copies a table with its history to another place, or adapts its paths to one.
#pragma once

#include "bergy/tools/copy.h"
#include "maintain/job.h"

namespace bergy::maintain {

struct CopyRules {
  /// The value for `kBackupOf`, which makes the copy a backup unless its source is one. A backup keeps the
  /// snapshots that its source loses, now and in every later run.
  std::string backup_of;
  /// But not in this one.
  bool prunes = false;
};

CopyResult copy_table(const Job& source, const Job& target, const std::string& location,
                      const CopyRules& rules = {});
/// The jobs' names give only the namespaces.
std::vector<CopiedObject> copy_namespace(const Job& source, const Job& target,
                                         const NamespaceCopyOptions& options);
/// With those above it, which get no properties. Gives whether it was missing.
bool create_namespace_if_missing(table::Catalog& catalog, const Namespace& name,
                                 const Properties& properties = {});
/// Of the catalog that holds the job's name.
std::string catalog_name_of(const Job& job);

bool relocate(const Job& job);
/// All the tables and views of the job's catalog.
int64_t relocate_catalog(const Job& job);
TablePathResult rewrite_table_path(const Job& job, const TablePathOptions& options);

}  // namespace bergy::maintain
