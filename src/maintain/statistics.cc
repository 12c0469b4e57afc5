#include "maintain/statistics.h"

#include <arrow/record_batch.h>
#include <algorithm>

#include "base/formatted.h"
#include "base/json.h"
#include "base/random.h"
#include "base/runtime/parallel.h"
#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/values.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/read/columns/metadata_columns.h"
#include "data/write/rolling_writer.h"
#include "format/metadata/snapshot_index.h"
#include "format/puffin/puffin.h"
#include "format/puffin/theta_sketch.h"
#include "rows/read/table_reader.h"
#include "table/commit/operation.h"
#include "table/encryption/side_files.h"
#include "table/locations.h"
#include "table/scan/manifests.h"
#include "table/statistics_files.h"

namespace bergy::maintain {
namespace {

/// Writes a statistics file, and names it in the metadata.
class AddStatistics final : public table::Operation {
 public:
  AddStatistics(table::update::SetStatistics update, std::function<std::string(const std::string&)> write)
      : update_(std::move(update)), write_(std::move(write)) {}

  std::string description() const override { return "the statistics"; }

  table::MetadataUpdates apply(const table::Attempt& attempt) override {
    if (attempt.table.metadata->find_snapshot(update_.file.snapshot_id) == nullptr)
      throw ConflictError(formatted("snapshot {} has expired", update_.file.snapshot_id));
    attempt.files.own(update_.file.path);
    if (update_.file.json.empty()) update_.file.json = write_(update_.file.path);
    attempt.files.need(update_.file.path);
    return {update_};
  }

 private:
  table::update::SetStatistics update_;
  /// Gives the file's entry.
  std::function<std::string(const std::string&)> write_;
};

std::string commit_statistics(const Job& job, const TableState& table,
                              const table::update::SetStatistics& update,
                              std::function<std::string(const std::string&)> write) {
  table::Transaction transaction = job.begin(table);
  transaction.stage(std::make_unique<AddStatistics>(update, std::move(write)));
  transaction.commit();
  return update.file.path;
}

std::vector<int32_t> sketched_fields(const Schema& schema, const std::vector<std::string>& columns) {
  std::vector<int32_t> ids;
  for (const std::string& name : columns) {
    const Field& field = require_field(schema, name);
    if (!has_order(field.type) || is_repeated(path_to_field(schema.fields, field.id)))
      throw InvalidInputError(
          formatted("cannot count the distinct values of {}, which is not one plain value a row", name));
    if (std::ranges::count(ids, field.id) == 0) ids.push_back(field.id);
  }
  for (const Field& field : schema.fields) {
    if (columns.empty() && has_order(field.type)) ids.push_back(field.id);
  }
  return ids;
}

/// The columns of a partition statistics file, after `partition`.
enum PartitionColumn : uint8_t {
  kSpec,
  kRows,
  kFiles,
  kBytes,
  kPositionRows,
  kPositionFiles,
  kEqualityRows,
  kEqualityFiles,
  kLiveRows,
  kUpdatedAt,
  kUpdatedBy,
  kVectors,
  kColumnCount
};

Schema partition_stats_schema(const TableMetadata& metadata) {
  const bool is_v3 = metadata.format_version >= 3;
  const Type number = types::int64();
  const Type count = types::int32();
  Schema schema{{{1, "partition", types::struct_of(metadata.unified_partition_fields()), true},
                 {2, "spec_id", count, true},
                 {3, "data_record_count", number, true},
                 {4, "data_file_count", count, true},
                 {5, "total_data_file_size_in_bytes", number, true},
                 {6, "position_delete_record_count", number, is_v3},
                 {7, "position_delete_file_count", count, is_v3},
                 {8, "equality_delete_record_count", number, is_v3},
                 {9, "equality_delete_file_count", count, is_v3},
                 {10, "total_record_count", number},
                 {11, "last_updated_at", number},
                 {12, "last_updated_snapshot_id", number}}};
  if (is_v3) schema.fields.push_back({13, "dv_count", count, true});
  return schema;
}

struct ByPartition {
  bool operator()(const std::vector<Value>& left, const std::vector<Value>& right) const {
    return std::ranges::lexicographical_compare(left, right, [](const Value& a, const Value& b) {
      return !b.is_null() && (a.is_null() || compare_bounds(a, b) < 0);
    });
  }
};

std::vector<std::vector<Value>> partition_stats_rows(const TableState& table, const Snapshot& snapshot,
                                                     const Schema& schema) {
  const TableMetadata& metadata = *table.metadata;
  const std::vector<Field>& unified = schema.fields.front().type.fields();
  // The key is the partition, and then the spec's id.
  std::map<std::vector<Value>, std::array<int64_t, kColumnCount>, ByPartition> totals;
  const SnapshotIndex index(metadata);
  for (const auto& [status, snapshot_id, file] :
       table::live_entries(table, load_manifests(table, snapshot), {std::vector<int32_t>()})) {
    std::vector<Value> key = data::partition_values(metadata, file, unified);
    key.emplace_back(file.spec_id);
    auto& sums = totals[key];
    sums[kSpec] = file.spec_id;
    const bool by_key = file.content == FileContent::kEqualityDeletes;
    sums[file.is_data() ? kRows : (by_key ? kEqualityRows : kPositionRows)] += file.record_count;
    ++sums[file.is_data()
               ? kFiles
               : (by_key ? kEqualityFiles : (file.is_deletion_vector() ? kVectors : kPositionFiles))];
    sums[kBytes] += file.is_data() ? file.file_size_in_bytes : 0;
    if (const Snapshot* adder = index.find(snapshot_id);
        adder != nullptr && adder->timestamp_ms > sums[kUpdatedAt]) {
      sums[kUpdatedAt] = adder->timestamp_ms;
      sums[kUpdatedBy] = snapshot_id;
    }
  }
  std::vector<std::vector<Value>> rows;
  for (const auto& [key, sums] : totals) {
    Value::List partition;
    for (size_t i = 0; i < unified.size(); ++i) partition.emplace_back(Value::List{unified[i].id, key[i]});
    std::vector<Value>& row = rows.emplace_back(1, Value(std::move(partition)));
    for (size_t column = 0; row.size() < schema.fields.size(); ++column) {
      const bool is_unknown =
          column == kLiveRows || ((column == kUpdatedAt || column == kUpdatedBy) && sums[kUpdatedAt] == 0);
      row.push_back(is_unknown ? Value() : Value(sums[column]));
    }
  }
  return rows;
}

}  // namespace

std::optional<std::string> compute_table_stats(const Job& job, std::optional<int64_t> snapshot_id,
                                               const std::vector<std::string>& columns) {
  const TableState table = job.load();
  const auto [snapshot, schema, ref] = select_snapshot(table, {.snapshot_id = snapshot_id});
  const std::vector<int32_t> ids = sketched_fields(*schema, columns);
  if (snapshot == nullptr) return std::nullopt;

  std::vector<ScanTask> tasks = plan_files(table, {.snapshot = snapshot, .is_for_whole_files = true}).tasks;
  int64_t total = 0;
  for (const ScanTask& task : tasks) total += task.file.record_count;
  Stage stage(job, "counting distinct values", total);
  std::vector<ThetaSketch> sketches(ids.size());
  const rows::RowStream stream = rows::read_table(table, std::move(tasks), select_fields(*schema, ids));
  while (const data::BatchPtr batch = data::next_batch(*stream.batches)) {
    parallel_for(ids.size(), [&](size_t i) {
      const Type& type = stream.schema.find(ids[i])->type;
      const data::ArrayPtr column = data::column_of(*batch, stream.schema, ids[i]);
      for (int64_t row = 0; row < column->length(); ++row) {
        if (column->IsValid(row)) sketches[i].add(to_bytes(data::value_at(*column, row, type), type));
      }
    });
    stage.advance(batch->num_rows());
  }

  const int64_t id = snapshot->snapshot_id;
  PuffinWriter puffin(PuffinCompression::of_statistics(table.metadata->properties));
  for (size_t i = 0; i < ids.size(); ++i) {
    puffin.add({"apache-datasketches-theta-v1",
                {ids[i]},
                id,
                snapshot->sequence_number,
                {{"ndv", std::to_string(sketches[i].estimate())}}},
               sketches[i].to_bytes());
  }
  const std::string location =
      formatted("{}/{}-{}.stats", table::metadata_folder(*table.metadata), id, random_uuid());
  return commit_statistics(job, table, {{id, location}}, [&](const std::string& path) {
    const std::string stored = table::side_file_bytes(table, puffin.finish());
    table.io->write_all(path, stored);
    return table::with_file_size(puffin.statistics_json(id, path), std::ssize(stored));
  });
}

std::optional<std::string> compute_partition_stats(const Job& job, std::optional<int64_t> snapshot_id) {
  const TableState table = job.load();
  const TableMetadata& metadata = *table.metadata;
  if (metadata.is_encrypted()) {
    throw UnsupportedError(
        formatted("{} is encrypted, and a file of partition statistics has no place for a key", table.name));
  }
  if (metadata.unified_partition_fields().empty())
    throw InvalidInputError(formatted("{} is not partitioned", table.name));
  const Snapshot* snapshot = select_snapshot(table, {.snapshot_id = snapshot_id}).snapshot;
  if (snapshot == nullptr) return std::nullopt;
  const data::FileSettings settings(metadata, partition_stats_schema(metadata), FileContent::kData);
  const data::BatchPtr rows =
      data::batch_of(settings.schema, partition_stats_rows(table, *snapshot, settings.schema));

  const int64_t id = snapshot->snapshot_id;
  const std::string location = formatted("{}/partition-stats-{}-{}.{}", table::metadata_folder(metadata), id,
                                         random_uuid(), to_lower(to_string(settings.format)));
  return commit_statistics(job, table, {{id, location}, true}, [&](const std::string& path) {
    JsonWriter out;
    out.begin_object().key("snapshot-id").integer(id).key("statistics-path").string(path);
    return out.key("file-size-in-bytes")
        .integer(data::write_file(settings, {rows}, table.io->create(path)))
        .end_object()
        .finish();
  });
}

}  // namespace bergy::maintain
