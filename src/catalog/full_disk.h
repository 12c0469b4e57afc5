// Adds advice on how to get room to the error of a full disk.
#pragma once

#include "bergy/engine/table_state.h"

namespace bergy::catalog {

/// For work that frees room, but must first record that it does. Call in a catch block. Throws the error
/// again; if it says that a disk is full, with how to get room without harm to the table.
[[noreturn]] void rethrow_with_way_to_room(const TableState& table);

}  // namespace bergy::catalog
