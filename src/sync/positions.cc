#include "sync/positions.h"

#include "base/formatted.h"
#include "base/random.h"
#include "bergy/engine/progress_record.h"

namespace bergy::syncing {
namespace {

constexpr size_t kStampBytes = 16;

}  // namespace

std::string position_name(std::string_view sync_name) { return formatted("bergy.sync.{}", sync_name); }

std::string folder_mark_name(std::string_view sync_name) { return position_name(sync_name) + ".folder"; }

std::string copy_branch(std::string_view sync_name) { return formatted("bergy_sync_{}", sync_name); }

std::string stamp_position(std::string_view position) { return random_bytes(kStampBytes).append(position); }

std::optional<std::string> without_stamp(std::optional<std::string> stamped) {
  if (stamped) stamped->erase(0, kStampBytes);
  return stamped;
}

std::optional<std::string> stamped_position_of(const TableState& table, std::string_view sync_name) {
  const std::string branch = copy_branch(sync_name);
  const std::string name = position_name(sync_name);
  return ProgressReader(table, table.metadata->refs.contains(branch) ? branch : "")
      .values({&name, 1})
      .front();
}

bool has_folder_mark(const TableState& table, std::string_view sync_name) {
  const std::string name = folder_mark_name(sync_name);
  return ProgressReader(table).values({&name, 1}).front().has_value();
}

SyncedTable synced_table_of(const TableState& table, std::string_view sync_name) {
  return {table.metadata->schema(), without_stamp(stamped_position_of(table, sync_name)),
          table.metadata->format_version};
}

std::optional<Table> load_if_exists(const Catalog& catalog, const Identifier& name) {
  try {
    return catalog.load_table(name);
  } catch (const NotFoundError&) {
    // A table that has lost its metadata file must not pass for one to create.
    return catalog.table_exists(name) ? std::optional(catalog.load_table(name)) : std::nullopt;
  }
}

}  // namespace bergy::syncing
