// Plans and runs `SELECT * FROM table WHERE condition` for a caller who may read that table and nothing else.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/engine/planning.h"
#include "sql/session/session.h"

// The condition goes through the same dialect, optimiser and scan as in a session, but in a DuckDB of its own
// that has no catalog and no files. It may begin with WHERE, and may be empty. One that does not parse, has a
// subquery, or calls a function that looks beyond the row throws InvalidInputError.
//
// Nothing here bounds time or memory: DuckDB can neither interrupt a function nor count what it allocates.
// So run a stranger's condition in a process that can be ended.
namespace bergy::sql {

/// How the query's scan chooses its files, in the order in which it does.
struct Skipping {
  Filter filter;
  /// Gives a part of the condition that no filter can say and that all the file's rows fail, or empty text.
  /// Null if no part could be told so. Any thread may call it.
  std::function<std::string(const DataFile&)> failed_test;
  Filter run_time_filter;
  /// The three need the statistics of these fields.
  std::vector<int32_t> field_ids;
};

/// Reads no file.
Skipping skipping_of(const TableState& table, const Schema& schema, const std::string& condition);

/// The first `count`. Values are as SQL prints them, with nested ones and variants as JSON.
std::vector<Row> matching_rows(const TableState& table, const SelectedSnapshot& selected,
                               const std::string& condition, size_t count);
/// The same for the live rows of these tasks.
std::vector<Row> planned_rows(const TableState& table, const SelectedSnapshot& selected, ScanPlan plan,
                              size_t count);

}  // namespace bergy::sql
