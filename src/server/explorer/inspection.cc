#include "server/explorer/inspection.h"

#include <arrow/record_batch.h>
#include <algorithm>

#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/values.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/schemas.h"
#include "rows/read/table_reader.h"
#include "table/scan/manifests.h"
#include "table/scan/snapshot_filter.h"

namespace bergy::server {
namespace {

void write_column_stats(JsonWriter& out, const DataFile& file, const Inspection& inspection) {
  out.key("columns").begin_array();
  for (size_t i = 0; i < file.stats.size(); ++i) {
    const ColumnStats stats = file.stats[i];
    const Field* field = inspection.table.metadata->find_field(stats.field_id);
    if (field == nullptr) continue;
    const std::string name = full_name(*inspection.selected.schema, field->id);
    const ValueRange range = range_of(stats, field->type, file.record_count);
    out.begin_object().key("name").string(name.empty() ? field->name : name);
    if (!range.lower.is_null()) out.key("lower").string(display_text(range.lower, field->type));
    if (!range.upper.is_null()) out.key("upper").string(display_text(range.upper, field->type));
    if (stats.null_count >= 0) out.key("nulls").integer(stats.null_count);
    if (stats.size_in_bytes >= 0) out.key("bytes").integer(stats.size_in_bytes);
    out.end_object();
  }
  out.end_array();
}

void write_entry(JsonWriter& out, const ManifestEntry& entry, const Inspection& inspection,
                 Verdicts& verdicts) {
  constexpr std::array<std::string_view, 3> kStatuses{"existing", "added", "deleted"};
  constexpr std::array<std::string_view, 3> kKinds{"data file", "position deletes", "equality deletes"};
  const DataFile& file = entry.file;
  out.begin_object().key("path").string(file.path).key("status").string(
      kStatuses.at(static_cast<size_t>(entry.status)));
  out.key("kind").string(file.is_deletion_vector() ? "deletion vector"
                                                   : kKinds.at(static_cast<size_t>(file.content)));
  out.key("format").string(to_string(file.format)).key("partition").string(verdicts.partition_of(file));
  out.key("rows")
      .integer(file.record_count)
      .key("bytes")
      .integer(file.content_size_in_bytes.value_or(file.file_size_in_bytes));
  out.key("sequence")
      .integer(file.data_sequence_number.value_or(0))
      .key("snapshot")
      .integer(entry.snapshot_id);
  if (!file.is_data()) out.key("target").string(referenced_data_file(file));
  out.key("skipped").string(entry.is_live() ? verdicts.why_skipped(file) : "");
  write_column_stats(out, file, inspection);
  out.end_object();
}

}  // namespace

Inspection::Inspection(Call& call)
    : table(call.backend.confinement.confined(call.name, call.require_table(call.name)->state)),
      selected(select_snapshot(table, {.snapshot_id = call.number("snapshot", INT64_MIN)})) {
  if (call.parameter("current")) selected.schema = &table.metadata->schema();
  if (const std::string text = call.parameter("filter").value_or(""); !trim(text).empty())
    filter = table::bind_to_snapshot(Expression(text), table, selected).filter;
}

std::vector<ManifestFile> Inspection::manifests() const {
  return table::load_manifests_if_any(table, selected.snapshot);
}

Response list_manifest_entries(Call& call) {
  constexpr int64_t kEntriesPerPage = 50;
  const Inspection inspection(call);
  const std::vector<ManifestFile> manifests = inspection.manifests();
  const int64_t position = call.number("manifest", 0).value_or(0);
  if (position >= std::ssize(manifests)) throw bad_request("the snapshot has no such manifest");
  const ManifestFile& manifest = manifests[position];
  const int64_t offset = call.number("offset", 0).value_or(0);

  // The files that the filter reads come first, since they may be few among thousands.
  Pruners pruners(inspection.filter, *inspection.table.metadata);
  const Pruner& pruner = pruners.of(manifest.spec_id);
  std::vector<ManifestEntry> entries;
  for_each_entry(inspection.table, manifest, {},
                 [&](const ManifestEntry& entry) { entries.push_back(entry); });
  std::ranges::stable_partition(
      entries, [&](const ManifestEntry& entry) { return entry.is_live() && pruner.may_match(entry.file); });

  Verdicts verdicts(inspection.filter, *inspection.table.metadata, *inspection.selected.schema);
  JsonWriter out;
  out.begin_object().key("total").integer(std::ssize(entries)).key("entries").begin_array();
  for (int64_t i = offset; i < std::ssize(entries) && i - offset < kEntriesPerPage; ++i)
    write_entry(out, entries[i], inspection, verdicts);
  return {.body = out.end_array().end_object().finish()};
}

Response sample_rows(Call& call) {
  constexpr int64_t kSampleRows = 100;
  const Inspection inspection(call);
  const Schema& schema = *inspection.selected.schema;
  std::vector<ScanTask> tasks =
      plan_files(inspection.table, {inspection.selected.snapshot, inspection.filter}).tasks;
  if (const auto file = call.parameter("file"))
    std::erase_if(tasks, [&](const ScanTask& task) { return task.file.path != *file; });
  const rows::RowStream rows =
      rows::read_table(inspection.table, std::move(tasks), schema, inspection.filter, kSampleRows);

  JsonWriter out;
  out.begin_object().key("columns").begin_array();
  for (const Field& field : schema.fields) out.string(field.name);
  out.end_array().key("rows").begin_array();
  while (const data::BatchPtr batch = data::next_batch(*rows.batches)) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      out.begin_array();
      for (int column = 0; const Field& field : schema.fields) {
        const Value value = data::value_at(*batch->column(column++), row, field.type);
        value.is_null() ? out.raw("null") : out.string(display_text(value, field.type));
      }
      out.end_array();
    }
  }
  return {.body = out.end_array().end_object().finish()};
}

}  // namespace bergy::server
