#include "server/planning/task_json.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <unordered_map>

#include "base/text.h"
#include "bergy/engine/manifests.h"
#include "format/types/schema_json.h"

namespace bergy::server {
namespace {

template <typename Integer>
void write_integers(JsonWriter& out, std::string_view key, const std::vector<Integer>& numbers) {
  if (numbers.empty()) return;
  out.key(key).begin_array();
  for (const Integer number : numbers) out.integer(number);
  out.end_array();
}

std::string statistic_json(int64_t count) { return count < 0 ? "" : std::to_string(count); }
std::string statistic_json(std::optional<std::string_view> bound) {
  if (!bound) return "";
  std::string text = '"' + to_hex(*bound) + '"';
  for (char& digit : text) digit = static_cast<char>(std::toupper(digit));  // As the specification has it.
  return text;
}

template <typename Member>
void write_statistic_map(JsonWriter& out, std::string_view key, const std::vector<ColumnStats>& columns,
                         Member member) {
  std::vector<int32_t> ids;
  std::vector<std::string> values;
  for (const ColumnStats& column : columns) {
    if (std::string value = statistic_json(column.*member); !value.empty()) {
      ids.push_back(column.field_id);
      values.push_back(std::move(value));
    }
  }
  if (ids.empty()) return;
  write_integers(out.key(key).begin_object(), "keys", ids);
  out.key("values").raw('[' + join(values, ",") + ']').end_object();
}

void write_content_file(JsonWriter& out, const DataFile& file, const std::vector<Field>& partition,
                        const std::vector<int32_t>& stats_of) {
  constexpr std::array<std::string_view, 3> kContents{"data", "position-deletes", "equality-deletes"};
  out.begin_object()
      .key("content")
      .string(kContents.at(static_cast<size_t>(file.content)))
      .key("file-path")
      .string(file.path);
  out.key("file-format").string(to_lower(to_string(file.format))).key("spec-id").integer(file.spec_id);
  out.key("partition").begin_array();
  for (size_t i = 0; i < partition.size(); ++i) write_json(out, file.partition[i], partition[i].type);
  out.end_array()
      .key("file-size-in-bytes")
      .integer(file.file_size_in_bytes)
      .key("record-count")
      .integer(file.record_count);
  write_integers(out, "split-offsets", file.split_offsets);
  write_integers(out, "equality-ids", file.equality_ids);
  if (file.sort_order_id) out.key("sort-order-id").integer(*file.sort_order_id);
  if (file.first_row_id) out.key("first-row-id").integer(*file.first_row_id);
  if (const std::string_view target = file.is_data() ? "" : referenced_data_file(file); !target.empty())
    out.key("referenced-data-file").string(target);
  if (file.content_offset) out.key("content-offset").integer(*file.content_offset);
  if (file.content_size_in_bytes) out.key("content-size-in-bytes").integer(*file.content_size_in_bytes);

  std::vector<ColumnStats> columns;
  for (const int32_t id : stats_of) {
    if (const std::optional<ColumnStats> column = file.stats.find(id)) columns.push_back(*column);
  }
  write_statistic_map(out, "column-sizes", columns, &ColumnStats::size_in_bytes);
  write_statistic_map(out, "value-counts", columns, &ColumnStats::value_count);
  write_statistic_map(out, "null-value-counts", columns, &ColumnStats::null_count);
  write_statistic_map(out, "nan-value-counts", columns, &ColumnStats::nan_count);
  write_statistic_map(out, "lower-bounds", columns, &ColumnStats::lower_bound);
  write_statistic_map(out, "upper-bounds", columns, &ColumnStats::upper_bound);
  out.end_object();
}

}  // namespace

void write_scan_tasks(JsonWriter& out, std::span<const ScanTask> tasks, const TableMetadata& metadata,
                      const std::vector<int32_t>& stats_of, std::string_view filter_json) {
  std::map<int32_t, std::vector<Field>> partitions;
  for (const PartitionSpec& spec : metadata.specs) partitions[spec.spec_id] = metadata.partition_fields(spec);
  std::vector<const DataFile*> deletes;
  std::unordered_map<const DataFile*, size_t> positions;
  out.key("file-scan-tasks").begin_array();
  for (const ScanTask& task : tasks) {
    write_content_file(out.begin_object().key("data-file"), task.file, partitions.at(task.file.spec_id),
                       stats_of);
    std::vector<size_t> references;
    for (const auto& file : task.deletes) {
      const auto [position, is_new] = positions.try_emplace(file.get(), deletes.size());
      if (is_new) deletes.push_back(file.get());
      references.push_back(position->second);
    }
    write_integers(out, "delete-file-references", references);
    // Optional in the specification, but Java's client fails without it.
    out.key("residual-filter").raw(filter_json).end_object();
  }
  out.end_array().key("delete-files").begin_array();
  for (const DataFile* file : deletes) write_content_file(out, *file, partitions.at(file->spec_id), {});
  out.end_array();
}

}  // namespace bergy::server
