#include "format/rest/task_json.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include <map>
#include <unordered_map>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/manifests.h"
#include "format/types/schema_json.h"

namespace bergy {
namespace {

/// In the order of FileContent.
constexpr std::array<std::string_view, 3> kContents{"data", "position-deletes", "equality-deletes"};
constexpr std::array kCountMaps{std::pair{"column-sizes", &ColumnStats::size_in_bytes},
                                std::pair{"value-counts", &ColumnStats::value_count},
                                std::pair{"null-value-counts", &ColumnStats::null_count},
                                std::pair{"nan-value-counts", &ColumnStats::nan_count}};
constexpr std::array kBoundMaps{std::pair{"lower-bounds", &ColumnStats::lower_bound},
                                std::pair{"upper-bounds", &ColumnStats::upper_bound}};

std::map<int32_t, std::vector<Field>> partition_fields_by_spec(const TableMetadata& metadata) {
  std::map<int32_t, std::vector<Field>> fields;
  for (const PartitionSpec& spec : metadata.specs) fields[spec.spec_id] = metadata.partition_fields(spec);
  return fields;
}

template <typename Integer>
void write_integers(JsonWriter& out, std::string_view key, const std::vector<Integer>& numbers) {
  if (numbers.empty()) return;
  out.key(key).begin_array();
  for (const Integer number : numbers) out.integer(number);
  out.end_array();
}

std::string binary_json(std::string_view bytes) {
  std::string text = '"' + to_hex(bytes) + '"';
  for (char& digit : text) digit = static_cast<char>(std::toupper(digit));  // As the specification has it.
  return text;
}

std::string statistic_json(int64_t count) { return count < 0 ? "" : std::to_string(count); }
std::string statistic_json(std::optional<std::string_view> bound) { return bound ? binary_json(*bound) : ""; }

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
  if (file.key_metadata) out.key("key-metadata").raw(binary_json(*file.key_metadata));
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
  for (const auto& [key, member] : kCountMaps) write_statistic_map(out, key, columns, member);
  for (const auto& [key, member] : kBoundMaps) write_statistic_map(out, key, columns, member);
  out.end_object();
}

std::string bytes_of_hex(Json text) {
  if (std::optional<std::string> bytes = from_hex(text.as_view())) return std::move(*bytes);
  throw CorruptFileError(formatted("{} is not hexadecimal", text.to_text()));
}

FileStats stats_from_json(Json file) {
  std::map<int32_t, ColumnStats> columns;
  const auto read_map = [&](std::string_view key, const auto& set) {
    if (!file.find(key)) return;
    const std::vector<Json> ids = items_of(file[key], "keys");
    const std::vector<Json> values = items_of(file[key], "values");
    if (ids.size() != values.size())
      throw CorruptFileError(formatted("'{}' needs a value for each key", key));
    for (size_t i = 0; i < ids.size(); ++i)
      set(columns.try_emplace(ids[i].as_int32(), ColumnStats{ids[i].as_int32()}).first->second, values[i]);
  };
  std::deque<std::string> bounds;
  for (const auto& [key, member] : kCountMaps)
    read_map(key, [member](ColumnStats& column, Json value) { column.*member = value.as_int64(); });
  for (const auto& [key, member] : kBoundMaps)
    read_map(key, [&](ColumnStats& column, Json value) {
      column.*member = bounds.emplace_back(bytes_of_hex(value));
    });
  FileStats stats;
  for (const auto& [id, column] : columns) stats.add(column);
  return stats;
}

DataFile content_file_from_json(Json json, const std::map<int32_t, std::vector<Field>>& partitions) {
  const auto* content = std::ranges::find(kContents, json["content"].as_view());
  if (content == kContents.end())
    throw CorruptFileError(formatted("{} is no kind of content", json["content"].to_text()));
  DataFile file{.content = static_cast<FileContent>(content - kContents.begin()),
                .format = parse_file_format(json["file-format"].as_view()),
                .path = json["file-path"].as_string(),
                .spec_id = json["spec-id"].as_int32(),
                .record_count = json["record-count"].as_int64(),
                .file_size_in_bytes = json["file-size-in-bytes"].as_int64(),
                .stats = stats_from_json(json),
                .sort_order_id = find_int32(json, "sort-order-id"),
                .first_row_id = find_int64(json, "first-row-id"),
                .referenced_data_file = string_or_empty(json, "referenced-data-file"),
                .content_offset = find_int64(json, "content-offset"),
                .content_size_in_bytes = find_int64(json, "content-size-in-bytes")};
  const std::vector<Json> values = items_of(json, "partition");
  const auto fields = partitions.find(file.spec_id);
  if (fields == partitions.end() || fields->second.size() != values.size())
    throw CorruptFileError(formatted("the partition of {} fits no spec of the table", file.path));
  for (size_t i = 0; i < values.size(); ++i)
    file.partition.push_back(value_from_json(values[i], fields->second[i].type));
  for (const Json offset : items_of(json, "split-offsets")) file.split_offsets.push_back(offset.as_int64());
  for (const Json id : items_of(json, "equality-ids")) file.equality_ids.push_back(id.as_int32());
  if (const auto key = json.find("key-metadata")) file.key_metadata = bytes_of_hex(*key);
  return file;
}

}  // namespace

void write_scan_tasks(JsonWriter& out, std::span<const ScanTask> tasks, const TableMetadata& metadata,
                      const std::vector<int32_t>& stats_of, std::string_view filter_json) {
  const auto partitions = partition_fields_by_spec(metadata);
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

std::vector<ScanTask> scan_tasks_from_json(Json json, const TableMetadata& metadata) {
  const auto partitions = partition_fields_by_spec(metadata);
  std::vector<std::shared_ptr<const DataFile>> deletes;
  for (const Json file : items_of(json, "delete-files"))
    deletes.push_back(std::make_shared<const DataFile>(content_file_from_json(file, partitions)));
  std::vector<ScanTask> tasks;
  for (const Json item : items_of(json, "file-scan-tasks")) {
    ScanTask& task = tasks.emplace_back(ScanTask{content_file_from_json(item["data-file"], partitions)});
    for (const Json reference : items_of(item, "delete-file-references")) {
      if (static_cast<size_t>(reference.as_int64()) >= deletes.size())
        throw CorruptFileError(formatted("a delete file of {} is not in 'delete-files'", task.file.path));
      task.deletes.push_back(deletes[reference.as_int64()]);
    }
  }
  return tasks;
}

}  // namespace bergy
