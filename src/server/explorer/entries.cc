// Lists a manifest's files, each with its statistics and the reason why a filter skips it.
#include <algorithm>

#include "base/json.h"
#include "bergy/spec/schemas.h"
#include "server/explorer/labels.h"
#include "server/explorer/verdicts.h"
#include "table/scan/manifests.h"

namespace bergy::server {
namespace {

void write_column_stats(JsonWriter& out, const DataFile& file, const Inspection& inspection) {
  out.key("columns").begin_array();
  for (size_t i = 0; i < file.stats.size(); ++i) {
    const ColumnStats stats = file.stats[i];
    const Field* field = inspection.table.metadata->find_field(stats.field_id);
    if (field == nullptr) continue;
    const std::string name = full_name(inspection.schema, field->id);
    const ValueRange range = range_of(stats, field->type, file.record_count);
    out.begin_object().key("name").string(name.empty() ? field->name : name);
    out.key("dropped").boolean(name.empty());
    if (!range.lower.is_null()) out.key("lower").string(value_label(range.lower, field->type));
    if (!range.upper.is_null()) out.key("upper").string(value_label(range.upper, field->type));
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
  out.begin_object().key("path").string(file.path);
  out.key("status").string(kStatuses.at(static_cast<size_t>(entry.status)));
  out.key("kind").string(file.is_deletion_vector() ? "deletion vector"
                                                   : kKinds.at(static_cast<size_t>(file.content)));
  out.key("format").string(to_string(file.format));
  out.key("partition")
      .string(partition_label(*inspection.table.metadata, file.spec_id, file.partition).named);
  out.key("rows").integer(file.record_count);
  out.key("bytes").integer(file.content_size_in_bytes.value_or(file.file_size_in_bytes));
  out.key("sequence").integer(file.data_sequence_number.value_or(0));
  out.key("snapshot").integer(entry.snapshot_id);
  if (!file.is_data()) out.key("target").string(referenced_data_file(file));
  out.key("skipped").string(entry.is_live() ? verdicts.why_skipped(file) : "");
  write_column_stats(out, file, inspection);
  out.end_object();
}

}  // namespace

std::string list_manifest_entries(const Inspection& inspection, int64_t position, int64_t offset) {
  constexpr int64_t kEntriesPerPage = 50;
  if (position >= std::ssize(inspection.manifests))
    throw InvalidInputError("the snapshot has no such manifest");
  Verdicts verdicts(inspection);
  std::vector<ManifestEntry> entries;
  for_each_entry(inspection.table, inspection.manifests[position], {},
                 [&](const ManifestEntry& entry) { entries.push_back(entry); });
  // The files that the filter reads come first, since they may be few among thousands.
  std::ranges::stable_partition(entries, [&](const ManifestEntry& entry) {
    return entry.is_live() && verdicts.fate_of(entry.file) == Fate::kRead;
  });

  JsonWriter out;
  out.begin_object().key("total").integer(std::ssize(entries)).key("entries").begin_array();
  for (int64_t i = offset; i < std::ssize(entries) && i - offset < kEntriesPerPage; ++i)
    write_entry(out, entries[i], inspection, verdicts);
  return out.end_array().end_object().finish();
}

}  // namespace bergy::server
