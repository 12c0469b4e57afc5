// Checks the files that a table's statistics list: sketches, and the record of progress.
#pragma once

#include <vector>

#include "bergy/tools/check.h"

namespace bergy::maintain {

/// Whether they exist, and with `is_deep` whether they can be read to their end.
std::vector<Finding> check_statistics_files(const TableState& table, bool is_deep);

}  // namespace bergy::maintain
