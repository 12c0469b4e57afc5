// Gives a table's state to work that must not rely on a cache.
#pragma once

#include <utility>

#include "bergy/engine/table_state.h"
#include "bergy/storage/caching.h"

namespace bergy::table {

/// Reads every file from its store: for a check, and for deciding what to delete. Only read through it,
/// since it no longer tells that a table has been moved.
inline TableState as_stored(TableState table) {
  table.io = uncached(std::move(table.io));
  return table;
}

}  // namespace bergy::table
