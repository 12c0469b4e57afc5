// Chooses the folders and names of a table's new files.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "bergy/data_file.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::table {

/// Names the data and delete files of one write. Safe to share between threads.
/// Honours `write.data.path` and `write.object-storage.*` as Java does, and warns of a custom location
/// provider.
class DataLocations {
 public:
  explicit DataLocations(const TableMetadata& metadata);

  /// A name that was never used. `partition_path` comes from partition_path, and may be empty.
  std::string next(std::string_view partition_path, FileFormat format,
                   FileContent content = FileContent::kData);

 private:
  std::string folder_;
  /// What follows the hash, to name the table.
  std::string context_;
  std::string write_id_;
  bool hashed_;
  bool partitioned_paths_;
  std::atomic<int64_t> count_ = 0;
};

/// These have no slash at the end.
std::string data_folder(const TableMetadata& metadata);
std::string metadata_folder(const TableMetadata& metadata);

}  // namespace bergy::table
