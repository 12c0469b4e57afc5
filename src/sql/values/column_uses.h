// Traces whether a column of a query is stored as it is, or computed with.
#pragma once

#include <duckdb/planner/column_binding_map.hpp>
#include <duckdb/planner/logical_operator.hpp>

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "sql/guards/plan_walk.h"

namespace bergy::sql {

/// Where each column of a plan goes. Its result and the arguments of `Engine::stored` count as stored.
class ColumnUses {
 public:
  explicit ColumnUses(duckdb::LogicalOperator& plan);

  /// Whether it is stored as it is, whatever else is done with it, and could be of another type on the way.
  bool is_stored(const duckdb::ColumnBinding& column) const;
  bool is_stored_as_text(const duckdb::ColumnBinding& column) const;

  /// Gives such a column another type, since storing takes any. Its other uses get what `convert_back` makes
  /// of it.
  void set_type(const duckdb::ColumnBinding& column, const duckdb::LogicalType& type,
                const std::function<ExpressionSlot(ExpressionSlot)>& convert_back);

 private:
  duckdb::column_binding_map_t<std::vector<ExpressionSlot*>> references_;
  /// Those whose types are also noted elsewhere in the plan, as by UNION, WITH and a correlated subquery.
  duckdb::column_binding_set_t fixed_;
  std::set<const duckdb::Expression*> stored_;
  std::set<const duckdb::Expression*> stored_as_text_;
  std::map<const duckdb::Expression*, duckdb::ColumnBinding> passed_on_;
  duckdb::column_binding_set_t results_;
};

}  // namespace bergy::sql
