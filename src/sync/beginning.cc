#include "sync/beginning.h"

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/engine/transactions.h"
#include "sync/positions.h"

namespace bergy::syncing {
namespace {

std::string beginning_property(std::string_view sync_name) { return position_name(sync_name) + ".began-on"; }

/// A replacement begins a history of its own.
bool shares_history_with_main(const TableMetadata& table, std::optional<int64_t> snapshot_id) {
  if (!snapshot_id || table.find_snapshot(*snapshot_id) == nullptr) return false;
  return table.ancestry(*snapshot_id).back() == table.ancestry(table.current_snapshot()->snapshot_id).back();
}

}  // namespace

void note_beginning(Transaction& transaction, std::string_view sync_name) {
  const Snapshot* current = state_of(transaction).metadata->current_snapshot();
  transaction.set_properties(
      {{beginning_property(sync_name), current != nullptr ? std::to_string(current->snapshot_id) : "none"}});
}

void require_record_of_rows(const Table& table, const Identifier& name, std::string_view sync_name) {
  const TableState state = state_of(table);
  const std::string property = beginning_property(sync_name);
  const std::optional<std::string> beginning = find_property(state.metadata->properties, property);
  if (!beginning || state.metadata->current_snapshot() == nullptr || stamped_position_of(state, sync_name) ||
      has_folder_mark(state, sync_name) ||
      shares_history_with_main(*state.metadata, parse_integer(*beginning)) ||
      table.scan().plan_files().empty())
    return;
  throw InvalidInputError(formatted(
      "{0} has rows, but has lost the record of what the sync '{1}' wrote to it, as by CREATE OR REPLACE. "
      "Going on could write those rows again. Empty or drop the table to have it filled anew. Or, to keep "
      "its "
      "rows and add to them as a first run does, run: ALTER TABLE {0} UNSET TBLPROPERTIES ('{2}')",
      name.to_string(), sync_name, property));
}

}  // namespace bergy::syncing
