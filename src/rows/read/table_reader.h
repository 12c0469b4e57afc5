// Turns the tasks of a planned scan into one stream of rows.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "bergy/arrow/streams.h"
#include "bergy/arrow/types.h"
#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "bergy/engine/table_state.h"
#include "bergy/spec/filter.h"

namespace bergy::rows {

using RowStream = data::CanonicalRows;

/// The tasks' live rows that match the filter, in the tasks' order, read ahead on all cores in bounded
/// memory. `schema` is as in data::ReadRequest. Dropping the stream stops its threads.
RowStream read_table(const TableState& table, std::vector<ScanTask> tasks, Schema schema, Filter filter = {},
                     std::optional<int64_t> limit = std::nullopt, Caching caching = Caching::kOff);

}  // namespace bergy::rows
