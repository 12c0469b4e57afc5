// Takes existing files into a table without copying them: add_files, snapshot and migrate.
#pragma once

#include "maintain/hive/layout.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// `text` is a folder, Spark's `` `parquet`.`folder` ``, or with `name` a table of Hive's in the catalog.
HiveSource find_source(table::Catalog& catalog, const std::string& text,
                       const std::optional<Identifier>& name);

AddFilesResult add_files(const Job& job, HiveSource source, const AddFilesOptions& options);
/// Stages files that are named one by one. All the rows of each must be in one partition.
AddFilesResult add_listed_files(const Job& job, table::Transaction& transaction,
                                const std::vector<std::string>& locations, bool checks_duplicates,
                                const WriteOptions& options);
/// Creates the job's table from the source.
AddFilesResult import_table(const Job& job, const HiveSource& source, const MigrateOptions& options);
inline Identifier usual_backup_name(const Identifier& name) { return {name.parent, name.name + "_BACKUP_"}; }
/// Puts an Iceberg table in the place of the Hive table of the job's name, which goes on as `backup` unless
/// dropped.
AddFilesResult migrate_hive_table(const Job& job, const MigrateOptions& options, const Identifier& backup,
                                  bool drops_backup);

}  // namespace bergy::maintain
