// Takes existing files into a table without copying them: add_files, snapshot and migrate.
#pragma once

#include "bergy/tools/migrate.h"
#include "maintain/hive/layout.h"
#include "maintain/job.h"

namespace bergy::maintain {

HiveSource find_source(table::Catalog& catalog, const ImportSource& source);

AddFilesResult add_files(const Job& job, HiveSource source, const AddFilesOptions& options);
AddFilesResult add_listed_files(const Job& job, table::Transaction& transaction,
                                const std::vector<std::string>& locations, bool checks_duplicates,
                                const WriteOptions& options);
AddFilesResult import_table(const Job& job, const HiveSource& source, const MigrateOptions& options);
AddFilesResult replace_hive_table(const Job& job, const MigrateOptions& options, const HiveBackup& kept);

}  // namespace bergy::maintain
