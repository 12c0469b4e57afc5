// The metadata table that sums up the files and rows of each partition.
#include <array>
#include <unordered_map>
#include <utility>

#include "bergy/spec/values.h"
#include "data/read/columns/metadata_columns.h"
#include "format/metadata/snapshot_index.h"
#include "rows/read/metadata_rows.h"
#include "table/scan/manifests.h"

namespace bergy::rows::metadata {
namespace {

struct Partition {
  Row values;
  int32_t spec_id = 0;
  /// By FileContent.
  std::array<int64_t, 3> records{};
  std::array<int64_t, 3> files{};
  int64_t data_bytes = 0;
  const Snapshot* last_updated = nullptr;

  void add(const DataFile& file, const Snapshot* added_by) {
    if (added_by != nullptr &&
        (last_updated == nullptr || added_by->timestamp_ms > last_updated->timestamp_ms)) {
      last_updated = added_by;
      spec_id = file.spec_id;
    }
    records.at(static_cast<size_t>(file.content)) += file.record_count;
    ++files.at(static_cast<size_t>(file.content));
    if (file.is_data()) data_bytes += file.file_size_in_bytes;
  }
};

std::vector<Partition> find_partitions(const Subject& subject, const std::vector<Field>& fields) {
  const TableMetadata& metadata = *subject.table.metadata;
  const SnapshotIndex snapshots(metadata);
  std::vector<Partition> partitions;
  std::unordered_map<Row, size_t, ValueHash> positions;
  for (const ManifestFile& manifest : manifests_of(subject, std::nullopt)) {
    for_each_entry(subject.table, manifest, {.stats_of = std::vector<int32_t>()},
                   [&](const ManifestEntry& entry) {
                     if (!entry.is_live()) return;
                     const Row values = data::partition_values(metadata, entry.file, fields);
                     // A field that a spec lacks shows as NULL, but is not the partition of NULLs.
                     Row key = values;
                     key.emplace_back(std::ssize(entry.file.partition));
                     const auto [position, is_new] = positions.try_emplace(std::move(key), partitions.size());
                     if (is_new) partitions.push_back({values, entry.file.spec_id});
                     partitions[position->second].add(entry.file, snapshots.find(entry.snapshot_id));
                   });
  }
  return partitions;
}

}  // namespace

RowStream partitions(const Subject& subject) {
  const std::vector<Field> partition_fields = subject.table.metadata->unified_partition_fields();
  std::vector<Field> fields{
      required("record_count", types::int64()),
      required("file_count", types::int32()),
      required("total_data_file_size_in_bytes", types::int64()),
      required("position_delete_record_count", types::int64()),
      required("position_delete_file_count", types::int32()),
      required("equality_delete_record_count", types::int64()),
      required("equality_delete_file_count", types::int32()),
      optional("last_updated_at", types::timestamptz()),
      optional("last_updated_snapshot_id", types::int64()),
  };
  if (!partition_fields.empty()) {
    fields.insert(fields.begin(), {required("partition", types::struct_of(partition_fields)),
                                   required("spec_id", types::int32())});
  }
  const Schema schema = schema_of(std::move(fields));
  return stream_of(schema, [=] {
    std::vector<Row> rows;
    for (const Partition& partition : find_partitions(subject, partition_fields)) {
      Row& row = rows.emplace_back();
      if (!partition_fields.empty())
        row = {struct_of(schema.fields[0].type, partition.values), partition.spec_id};
      row.insert(row.end(),
                 {partition.records[0], partition.files[0], partition.data_bytes, partition.records[1],
                  partition.files[1], partition.records[2], partition.files[2]});
      if (const Snapshot* updated = partition.last_updated)
        row.insert(row.end(), {time_of(updated->timestamp_ms), updated->snapshot_id});
      row.resize(schema.fields.size());
    }
    return rows;
  });
}

}  // namespace bergy::rows::metadata
