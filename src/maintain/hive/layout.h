// Lists the files of a Hive table or folder, with the partition values that their paths give.
#pragma once

#include <string>
#include <vector>

#include "bergy/maintenance.h"
#include "table/hive_tables.h"

namespace bergy::maintain {

struct SourceFile {
  std::string location;
  int64_t size = 0;
  /// For each partition key; nothing for NULL.
  std::vector<std::optional<std::string>> values;
};

/// The data files of a table in Hive's layout.
struct HiveSource {
  std::string location;
  /// A type is `unknown` if only the values can tell.
  std::vector<Field> partition_keys;
  /// Of a metastore's table; empty for a folder.
  std::vector<Field> columns;
  std::vector<SourceFile> files;
};

/// Throws InvalidInputError if the files do not all lie under the same partition keys.
HiveSource list_hive_folder(FileIO& io, const std::string& folder);
HiveSource list_hive_table(FileIO& io, const table::HiveTable& table);

/// The narrowest of int, long, date and string that spells every value of the key as it is written.
Type infer_partition_type(const HiveSource& source, size_t key);

}  // namespace bergy::maintain
