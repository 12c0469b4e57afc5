// Follows a plan down to the scan that feeds it, and says its expressions in terms of that scan's columns.
#pragma once

#include <duckdb/planner/operator/logical_get.hpp>

#include <optional>
#include <vector>

#include "sql/guards/plan_walk.h"
#include "sql/planning/column_terms.h"
#include "sql/scan/scan_binding.h"

namespace bergy::sql {

/// A scan of a table, and the projections, filters and joins above it. Each row that comes out stems from one
/// of the scan's, whatever its other rows are.
class ScanChain {
 public:
  /// Nothing if anything else lies between `top` and a scan.
  static std::optional<ScanChain> from(duckdb::LogicalOperator& top);

  ScanBinding& scan() const { return get_->bind_data->Cast<ScanBinding>(); }
  ColumnTerms terms(duckdb::ClientContext& context) const;

  /// An expression over the top's columns, rewritten over the scan's. Null if it reads another table.
  ExpressionSlot at_scan(const duckdb::Expression& expression) const;
  /// What a row of the scan must satisfy to come out, just once. Nothing if there is a join.
  std::optional<std::vector<ExpressionSlot>> conditions() const;

 private:
  bool substitute(ExpressionSlot& expression, int& budget) const;

  std::vector<duckdb::LogicalOperator*> steps_;
  duckdb::LogicalGet* get_ = nullptr;
};

}  // namespace bergy::sql
