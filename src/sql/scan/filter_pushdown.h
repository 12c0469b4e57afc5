// Translates DuckDB's conditions into the filters that prune manifests, files and row groups.
#pragma once

#include <duckdb/planner/expression.hpp>
#include <duckdb/planner/table_filter.hpp>

#include <optional>
#include <span>
#include <vector>

#include "bergy/spec/filter.h"
#include "bergy/types.h"
#include "sql/planning/column_terms.h"

namespace bergy::sql {

using Conditions = std::span<const duckdb::unique_ptr<duckdb::Expression>>;

struct Pushdown {
  /// Every row for which the condition is true passes it.
  Filter filter;
  /// And no other row does.
  bool exact = true;
  /// Of a condition with functions: the same on bare columns, for AND to join, if that is cheaper to compute.
  std::vector<duckdb::unique_ptr<duckdb::Expression>> plain;
};

/// Metadata columns are not pushed.
Pushdown push_down(const ColumnTerms& terms, const duckdb::Expression& condition);

/// One for each of the conditions, which AND joins. A result may leave out rows that fail the other
/// conditions or `known`: that is how `month(ts) = 2` becomes a range beside `year(ts) = 2026`.
std::vector<Pushdown> push_down(const ColumnTerms& terms, Conditions conditions, const Filter& known);

/// Matches just the rows for which all the conditions are true; nothing if no filter can say that.
std::optional<Filter> exact_filter_of(const ColumnTerms& terms, Conditions conditions);

/// The filters that DuckDB hands to a running scan, which include those that a join has just found.
Filter push_down(duckdb::ClientContext& context, const duckdb::TableFilterSet& filters,
                 std::span<const Field> columns);

/// Those that AND joins.
std::span<const Filter> parts_of(const Filter& filter);
std::vector<const duckdb::TableFilter*> parts_of(const duckdb::TableFilter& filter);

/// Both, with no part twice. The optimiser offers the same condition more than once.
Filter narrowed(const Filter& filter, const Filter& more);

}  // namespace bergy::sql
