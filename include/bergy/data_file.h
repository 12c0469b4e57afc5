// What manifests say of data files and delete files.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/value.h"

namespace bergy {

/// What a manifest says of one column of one file. A count of -1 is unknown, not zero.
struct ColumnStats {
  int32_t field_id = 0;
  int64_t size_in_bytes = -1;
  /// Nulls and NaNs included.
  int64_t value_count = -1;
  int64_t null_count = -1;
  int64_t nan_count = -1;
  /// In the specification's binary form. Bounds enclose the values, but need not be values.
  std::optional<std::string_view> lower_bound;
  std::optional<std::string_view> upper_bound;
};

/// The statistics of a file's columns, in two allocations however many columns there are.
/// The bounds that it returns point into it, and last until it changes.
class FileStats {
 public:
  size_t size() const { return columns_.size(); }
  ColumnStats operator[](size_t index) const;
  std::optional<ColumnStats> find(int32_t field_id) const;

  /// Copies the bounds. The field must not be there yet.
  void add(const ColumnStats& column);
  void clear();

 private:
  struct Column {
    int32_t field_id;
    uint32_t bounds_offset;
    int32_t lower_size;  // -1 if absent.
    int32_t upper_size;
    int64_t size_in_bytes;
    int64_t value_count;
    int64_t null_count;
    int64_t nan_count;
  };

  std::vector<Column> columns_;
  std::string bounds_;
};

enum class FileContent : uint8_t { kData = 0, kPositionDeletes = 1, kEqualityDeletes = 2 };

enum class FileFormat : uint8_t { kParquet, kOrc, kAvro, kPuffin };

/// A data file, a delete file or a deletion vector, as a manifest lists it.
struct DataFile {
  FileContent content = FileContent::kData;
  FileFormat format = FileFormat::kParquet;
  /// Exactly as recorded; never decode it.
  std::string path;
  int32_t spec_id = 0;
  /// One value for each field of that partition spec.
  std::vector<Value> partition;
  /// -1 if unknown.
  int64_t record_count = 0;
  int64_t file_size_in_bytes = 0;
  FileStats stats;
  std::vector<int64_t> split_offsets;
  std::vector<int32_t> equality_ids;
  std::optional<int32_t> sort_order_id;
  /// Of an encrypted file. It holds the file's key, and so must not be logged or stored.
  std::optional<std::string> key_metadata;

  /// Set on every file that was read from a manifest. A new file leaves them to its commit.
  std::optional<int64_t> data_sequence_number;
  std::optional<int64_t> file_sequence_number;
  std::optional<int64_t> first_row_id;

  /// The one data file that these position deletes are for, or empty.
  std::string referenced_data_file;
  /// Where a deletion vector lies in its Puffin file.
  std::optional<int64_t> content_offset;
  std::optional<int64_t> content_size_in_bytes;

  bool is_data() const { return content == FileContent::kData; }
  bool is_deletion_vector() const { return format == FileFormat::kPuffin; }
};

/// One unit of reading: a data file, and the deletes that apply to it.
struct ScanTask {
  DataFile file;
  /// Shared with the other tasks that they apply to.
  std::vector<std::shared_ptr<const DataFile>> deletes;
};

}  // namespace bergy
