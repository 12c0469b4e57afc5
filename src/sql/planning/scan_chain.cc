#include "sql/planning/scan_chain.h"

#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/operator/list.hpp>

#include <algorithm>

#include "sql/scan/filter_pushdown.h"

namespace bergy::sql {
namespace {

using duckdb::LogicalOperatorType;

bool treats_left_rows_apart(const duckdb::LogicalOperator& step) {
  if (step.type == LogicalOperatorType::LOGICAL_PROJECTION ||
      step.type == LogicalOperatorType::LOGICAL_FILTER)
    return true;
  if (step.type != LogicalOperatorType::LOGICAL_COMPARISON_JOIN) return false;
  using enum duckdb::JoinType;
  const duckdb::JoinType type = step.Cast<duckdb::LogicalComparisonJoin>().join_type;
  return type == INNER || type == LEFT || type == SEMI || type == ANTI || type == MARK;
}

}  // namespace

std::optional<ScanChain> ScanChain::from(duckdb::LogicalOperator& top) {
  ScanChain chain;
  duckdb::LogicalOperator* step = &top;
  for (; treats_left_rows_apart(*step); step = step->children[0].get()) chain.steps_.push_back(step);
  if (step->type != LogicalOperatorType::LOGICAL_GET) return std::nullopt;
  chain.get_ = &step->Cast<duckdb::LogicalGet>();
  if (scan_source(chain.get_->bind_data.get()) == nullptr) return std::nullopt;
  return chain;
}

ColumnTerms ScanChain::terms(duckdb::ClientContext& context) const {
  return {context, get_->table_index, scan().fields_of(get_->GetColumnIds())};
}

ExpressionSlot ScanChain::at_scan(const duckdb::Expression& expression) const {
  // Each projection that uses a column twice doubles the result.
  constexpr int kMostSubstitutions = 1000;
  int budget = kMostSubstitutions;
  ExpressionSlot copy = expression.Copy();
  return substitute(copy, budget) ? std::move(copy) : nullptr;
}

bool ScanChain::substitute(ExpressionSlot& expression, int& budget) const {
  if (expression->GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF) {
    bool is_done = true;
    duckdb::ExpressionIterator::EnumerateChildren(
        *expression, [&](ExpressionSlot& child) { is_done = is_done && substitute(child, budget); });
    return is_done;
  }
  const duckdb::ColumnBinding binding = expression->Cast<duckdb::BoundColumnRefExpression>().binding;
  if (binding.table_index == get_->table_index) return true;
  const auto source = std::ranges::find_if(steps_, [&](const duckdb::LogicalOperator* step) {
    return step->type == LogicalOperatorType::LOGICAL_PROJECTION &&
           step->Cast<duckdb::LogicalProjection>().table_index == binding.table_index;
  });
  if (source == steps_.end() || --budget < 0) return false;
  expression = (*source)->expressions[binding.column_index]->Copy();
  return substitute(expression, budget);
}

std::optional<std::vector<ExpressionSlot>> ScanChain::conditions() const {
  std::vector<ExpressionSlot> all;
  for (const duckdb::LogicalOperator* step : steps_) {
    if (step->type == LogicalOperatorType::LOGICAL_PROJECTION) continue;
    if (step->type != LogicalOperatorType::LOGICAL_FILTER) return std::nullopt;
    for (const ExpressionSlot& condition : step->expressions) {
      if (!all.emplace_back(at_scan(*condition))) return std::nullopt;
    }
  }
  const duckdb::vector<duckdb::ColumnIndex>& columns = get_->GetColumnIds();
  for (const auto& [id, filter] : get_->table_filters.filters) {
    const auto column =
        std::ranges::find(columns, id, [](const auto& each) { return each.GetPrimaryIndex(); });
    if (column == columns.end()) return std::nullopt;
    const duckdb::BoundColumnRefExpression reference(
        get_->GetColumnType(*column),
        {get_->table_index, static_cast<duckdb::idx_t>(column - columns.begin())});
    for (const duckdb::TableFilter* part : parts_of(*filter)) {
      if (part->filter_type != duckdb::TableFilterType::OPTIONAL_FILTER)
        all.push_back(part->ToExpression(reference));
    }
  }
  return all;
}

}  // namespace bergy::sql
