#include "rows/read/metadata_tables.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "rows/read/metadata_rows.h"

namespace bergy::rows {
namespace {

struct MetadataTable {
  std::string_view name;
  RowStream (*read)(const metadata::Subject&);
  bool is_all_snapshots;
};

constexpr auto kTables = std::to_array<MetadataTable>({
    {"snapshots", metadata::snapshots, true},
    {"history", metadata::history, true},
    {"refs", metadata::refs, true},
    {"metadata_log_entries", metadata::metadata_log_entries, true},
    {"manifests", metadata::manifests, false},
    {"entries", metadata::entries, false},
    {"files", metadata::files, false},
    {"data_files", metadata::data_files, false},
    {"delete_files", metadata::delete_files, false},
    {"partitions", metadata::partitions, false},
    {"position_deletes", metadata::position_deletes, false},
    {"all_manifests", metadata::manifests, true},
    {"all_entries", metadata::entries, true},
    {"all_files", metadata::files, true},
    {"all_data_files", metadata::data_files, true},
    {"all_delete_files", metadata::delete_files, true},
});

const MetadataTable* find_table(std::string_view name) {
  const auto* found = std::ranges::find_if(
      kTables, [&](const MetadataTable& table) { return equals_ignoring_case(table.name, name); });
  return found == kTables.end() ? nullptr : found;
}

}  // namespace

RowStream open_metadata_table(const TableState& table, std::string_view name,
                              const SnapshotSelector& snapshot) {
  const MetadataTable* found = find_table(name);
  if (found == nullptr) {
    throw NotFoundError(formatted("there is no metadata table called {}; there are {}", name,
                                  join(metadata_table_names(), ", ")));
  }
  const bool is_chosen = snapshot.snapshot_id || snapshot.as_of_timestamp_ms || snapshot.ref;
  if (is_chosen && found->name.starts_with("all_")) {
    throw InvalidInputError(formatted("{}.{} covers every snapshot; use {} for one", table.name, found->name,
                                      found->name.substr(4)));
  }
  metadata::Subject subject{.table = table, .is_all_snapshots = found->is_all_snapshots};
  const SelectedSnapshot selected = select_snapshot(table, snapshot);
  note_read(table, selected);
  const Snapshot* chosen = selected.snapshot;
  if (found->is_all_snapshots) {
    for (const auto& each : table.metadata->snapshots) subject.snapshots.push_back(each.get());
  } else if (chosen != nullptr) {
    subject.snapshots.push_back(chosen);
  }
  return found->read(subject);
}

}  // namespace bergy::rows

std::vector<std::string> bergy::metadata_table_names() {
  std::vector<std::string> names;
  names.reserve(rows::kTables.size());
  for (const auto& table : rows::kTables) names.emplace_back(table.name);
  return names;
}
