#include "format/manifests/manifest_schema.h"

#include <initializer_list>

namespace bergy {
namespace {

template <typename Id>
struct Row {
  Id id;
  const char* name;
  Type type;
  bool required = false;
  bool written = true;
};

template <typename Id>
std::vector<Field> written_fields(std::initializer_list<Row<Id>> rows) {
  std::vector<Field> fields;
  for (const Row<Id>& row : rows) {
    if (row.written) fields.push_back({static_cast<int32_t>(row.id), row.name, row.type, row.required});
  }
  return fields;
}

Type stats_map(Type value, int32_t key_id) {
  return types::map_of(types::int32(), std::move(value), true, key_id, key_id + 1);
}

}  // namespace

std::vector<Field> manifest_entry_fields(int format_version, std::vector<Field> partition_fields) {
  using enum EntryField;
  using types::int32;
  using types::int64;
  const bool v2 = format_version >= 2;
  const bool v3 = format_version >= 3;
  const Type data_file = types::struct_of(written_fields<EntryField>({
      {kContent, "content", int32(), true, v2},
      {kFilePath, "file_path", types::string(), true},
      {kFileFormat, "file_format", types::string(), true},
      {kPartition, "partition", types::struct_of(std::move(partition_fields)), true},
      {kRecordCount, "record_count", int64(), true},
      {kFileSize, "file_size_in_bytes", int64(), true},
      {kBlockSize, "block_size_in_bytes", int64(), true, !v2},
      {kColumnSizes, "column_sizes", stats_map(int64(), 117)},
      {kValueCounts, "value_counts", stats_map(int64(), 119)},
      {kNullCounts, "null_value_counts", stats_map(int64(), 121)},
      {kNanCounts, "nan_value_counts", stats_map(int64(), 138)},
      {kLowerBounds, "lower_bounds", stats_map(types::binary(), 126)},
      {kUpperBounds, "upper_bounds", stats_map(types::binary(), 129)},
      {kKeyMetadata, "key_metadata", types::binary()},
      {kSplitOffsets, "split_offsets", types::list_of(int64(), true, 133)},
      {kEqualityIds, "equality_ids", types::list_of(int32(), true, 136), false, v2},
      {kSortOrderId, "sort_order_id", int32()},
      {kFirstRowId, "first_row_id", int64(), false, v3},
      {kReferencedDataFile, "referenced_data_file", types::string(), false, v2},
      {kContentOffset, "content_offset", int64(), false, v3},
      {kContentSize, "content_size_in_bytes", int64(), false, v3},
  }));
  return written_fields<EntryField>({
      {kStatus, "status", int32(), true},
      {kSnapshotId, "snapshot_id", int64(), !v2},
      {kSequenceNumber, "sequence_number", int64(), false, v2},
      {kFileSequenceNumber, "file_sequence_number", int64(), false, v2},
      {kDataFile, "data_file", data_file, true},
  });
}

std::vector<Field> manifest_list_fields(int format_version) {
  using enum ListField;
  using types::int32;
  using types::int64;
  const bool v2 = format_version >= 2;
  const Type summary = types::struct_of(written_fields<ListField>({
      {kContainsNull, "contains_null", types::boolean(), true},
      {kContainsNan, "contains_nan", types::boolean()},
      {kLowerBound, "lower_bound", types::binary()},
      {kUpperBound, "upper_bound", types::binary()},
  }));
  return written_fields<ListField>({
      {kPath, "manifest_path", types::string(), true},
      {kLength, "manifest_length", int64(), true},
      {kSpecId, "partition_spec_id", int32(), true},
      {kContent, "content", int32(), true, v2},
      {kSequenceNumber, "sequence_number", int64(), true, v2},
      {kMinSequenceNumber, "min_sequence_number", int64(), true, v2},
      {kAddedSnapshotId, "added_snapshot_id", int64(), true},
      {kAddedFiles, "added_files_count", int32(), v2},
      {kExistingFiles, "existing_files_count", int32(), v2},
      {kDeletedFiles, "deleted_files_count", int32(), v2},
      {kAddedRows, "added_rows_count", int64(), v2},
      {kExistingRows, "existing_rows_count", int64(), v2},
      {kDeletedRows, "deleted_rows_count", int64(), v2},
      {kPartitions, "partitions", types::list_of(summary, true, 508)},
      {kKeyMetadata, "key_metadata", types::binary()},
      {kFirstRowId, "first_row_id", int64(), false, format_version >= 3},
  });
}

}  // namespace bergy
