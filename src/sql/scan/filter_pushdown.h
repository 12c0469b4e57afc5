// Translates DuckDB's conditions into the filters that prune manifests, files and row groups.
#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/table_filter.hpp>

#include <span>

#include "bergy/spec/filter.h"
#include "bergy/types.h"

namespace bergy::sql {

struct Pushdown {
  /// Every row for which the condition is true passes it.
  Filter filter;
  /// And no other row does.
  bool exact = true;
};

/// `columns` are those that references to `table_index` mean, in order. Metadata columns are not pushed.
Pushdown push_down(duckdb::ClientContext& context, const duckdb::Expression& condition,
                   duckdb::idx_t table_index, std::span<const Field> columns);

/// The filters that DuckDB hands to a running scan, which include those that a join has just found.
Filter push_down(duckdb::ClientContext& context, const duckdb::TableFilterSet& filters,
                 std::span<const Field> columns);

}  // namespace bergy::sql
