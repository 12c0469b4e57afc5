// Walks a table's metadata tree to every file that it needs.
#pragma once

#include <functional>
#include <string>

#include "bergy/engine/table_state.h"

namespace bergy::catalog {

/// Visits every file that this version of a table needs, some more than once, one at a time.
/// A manifest or manifest list that is gone is passed over; one that is damaged throws.
void for_each_needed_file(const TableState& table,
                          const std::function<void(const std::string& location)>& visit);

}  // namespace bergy::catalog
