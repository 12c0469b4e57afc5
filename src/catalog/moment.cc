#include "catalog/moment.h"

#include "base/formatted.h"
#include "bergy/engine/planning.h"
#include "catalog/metadata_files.h"

namespace bergy::catalog {
namespace {

/// For when later commits have deleted the metadata file: the snapshot log still says what `main` was.
TableState rewound(TableState table, const std::string& location, int64_t time_ms) {
  if (table.metadata->current_snapshot() == nullptr) return table;
  const Snapshot* then = select_snapshot(table, {.as_of_timestamp_ms = time_ms}).snapshot;
  if (then == table.metadata->current_snapshot()) return table;
  auto metadata = std::make_shared<TableMetadata>(*table.metadata);
  metadata->refs.find(kMainBranch)->second.snapshot_id = then->snapshot_id;
  table.metadata = std::move(metadata);
  table.metadata_location = location;
  return table;
}

}  // namespace

TableState table_at(const table::Moment& moment, const Identifier& name, TableState current) {
  const auto then = moment.metadata_locations.find(name);
  if (then == moment.metadata_locations.end()) {
    if (!moment.has_every_table || current.metadata->snapshots.empty()) return current;
    throw NotFoundError(formatted(
        "table {} was created after this transaction began; COMMIT or ROLLBACK to see it", current.name));
  }
  if (then->second == current.metadata_location) return current;
  try {
    return read_table(current.name, then->second, current.io);
  } catch (const NotFoundError&) {
    return rewound(std::move(current), then->second, moment.time_ms);
  }
}

}  // namespace bergy::catalog
