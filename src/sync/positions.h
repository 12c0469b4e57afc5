// Says where a table keeps a sync's position, and in what form.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bergy/catalog.h"
#include "bergy/engine/sync_source.h"
#include "bergy/engine/table_state.h"

namespace bergy::syncing {

/// Of the value in the record of progress.
std::string position_name(std::string_view sync_name);
/// Of a value that only shows that the record has the files of a folder's sync.
std::string folder_mark_name(std::string_view sync_name);
/// The branch that holds a first copy until it is whole.
std::string copy_branch(std::string_view sync_name);

/// The value to store. Each call gives another, so a value also tells which commit has landed.
std::string stamp_position(std::string_view position);
std::optional<std::string> without_stamp(std::optional<std::string> stamped);

/// That of the copy's branch while there is one, and otherwise that of `main`.
std::optional<std::string> stamped_position_of(const TableState& table, std::string_view sync_name);

bool has_folder_mark(const TableState& table, std::string_view sync_name);

/// Only reads: it fences off no process.
SyncedTable synced_table_of(const TableState& table, std::string_view sync_name);

/// Nothing if there is no such table.
std::optional<Table> load_if_exists(const Catalog& catalog, const Identifier& name);

}  // namespace bergy::syncing
