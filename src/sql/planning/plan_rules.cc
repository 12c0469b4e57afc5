#include "sql/planning/plan_rules.h"

#include <duckdb/common/types/column/column_data_collection.hpp>
#include <duckdb/function/aggregate_function.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/optimizer/optimizer_extension.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/filter/dynamic_filter.hpp>
#include <duckdb/planner/operator/list.hpp>

#include <algorithm>

#include "bergy/spec/schemas.h"
#include "sql/binding/database.h"
#include "sql/errors.h"
#include "sql/planning/known_totals.h"
#include "sql/scan/filter_pushdown.h"
#include "sql/values/time_casts.h"

namespace bergy::sql {
namespace {

using duckdb::LogicalOperator;
using duckdb::LogicalOperatorType;
using OperatorSlot = duckdb::unique_ptr<LogicalOperator>;

bool is_plain_aggregate(const LogicalOperator& step) {
  if (step.type != LogicalOperatorType::LOGICAL_AGGREGATE_AND_GROUP_BY) return false;
  const auto& aggregate = step.Cast<duckdb::LogicalAggregate>();
  const auto& sets = aggregate.grouping_sets;
  return aggregate.grouping_functions.empty() && sets.size() <= 1 &&
         (sets.empty() || sets[0].size() == aggregate.groups.size()) &&
         std::ranges::all_of(step.expressions, [](const ExpressionSlot& each) {
           return each->GetExpressionClass() == duckdb::ExpressionClass::BOUND_AGGREGATE &&
                  may_be_known(each->Cast<duckdb::BoundAggregateExpression>());
         });
}

bool is_plain_distinct(const LogicalOperator& step) {
  if (step.type != LogicalOperatorType::LOGICAL_DISTINCT) return false;
  const auto& distinct = step.Cast<duckdb::LogicalDistinct>();
  return distinct.distinct_type == duckdb::DistinctType::DISTINCT && !distinct.order_by &&
         step.children[0]->type == LogicalOperatorType::LOGICAL_PROJECTION;
}

/// Before the scan is first planned, so that the later rules need not plan it again.
void ask_for_statistics(duckdb::ClientContext& context, LogicalOperator& step) {
  const auto ask = [&](LogicalOperator& reader, const duckdb::Expression& expression) {
    const std::optional<ScanChain> chain = ScanChain::from(*reader.children[0]);
    if (const ExpressionSlot at_scan = chain ? chain->at_scan(expression) : nullptr)
      chain->scan().keep_statistics_of(chain->terms(context).fields_in(*at_scan));
  };
  if (is_plain_aggregate(step)) {
    for (const ExpressionSlot& group : step.Cast<duckdb::LogicalAggregate>().groups) ask(step, *group);
    for (const ExpressionSlot& aggregate : step.expressions) ask(step, *aggregate);
  } else if (is_plain_distinct(step)) {
    for (const ExpressionSlot& output : step.children[0]->expressions) ask(*step.children[0], *output);
  } else if (step.type == LogicalOperatorType::LOGICAL_LIMIT) {
    LogicalOperator* below = step.children[0].get();
    while (below->type == LogicalOperatorType::LOGICAL_PROJECTION) below = below->children[0].get();
    if (below->type == LogicalOperatorType::LOGICAL_ORDER_BY)
      ask(*below, *below->Cast<duckdb::LogicalOrder>().orders[0].expression);
  }
}

/// DuckDB makes one only for a top-level column of integers or text.
duckdb::shared_ptr<duckdb::DynamicFilterData> make_boundary(const duckdb::LogicalTopN& top,
                                                            const Type& type) {
  if (!is_number(type) && !is_temporal(type) && type.kind() != TypeKind::kString) return nullptr;
  using enum duckdb::ExpressionType;
  const bool is_ascending = top.orders[0].type == duckdb::OrderType::ASCENDING;
  const duckdb::ExpressionType alone = is_ascending ? COMPARE_LESSTHAN : COMPARE_GREATERTHAN;
  const duckdb::ExpressionType with_ties =
      is_ascending ? COMPARE_LESSTHANOREQUALTO : COMPARE_GREATERTHANOREQUALTO;
  auto boundary = duckdb::make_shared_ptr<duckdb::DynamicFilterData>();
  // The top-N replaces the constant before the filter counts.
  boundary->filter =
      duckdb::make_uniq<duckdb::ConstantFilter>(top.orders.size() == 1 ? alone : with_ties, duckdb::Value(0));
  return boundary;
}

void tell_scan_of_order(duckdb::ClientContext& context, duckdb::LogicalTopN& top) {
  const std::optional<ScanChain> chain = ScanChain::from(*top.children[0]);
  const ExpressionSlot key = chain ? chain->at_scan(*top.orders[0].expression) : nullptr;
  if (!key || top.limit == 0) return;
  const ColumnTerms terms = chain->terms(context);
  const Field* field = terms.field_of(*key);
  if (field == nullptr || !has_order(field->type)) return;
  if (!top.dynamic_filter) top.dynamic_filter = make_boundary(top, field->type);
  WantedRows wanted{
      .field = *field,
      .extreme = top.orders[0].type == duckdb::OrderType::ASCENDING ? Extreme::kLeast : Extreme::kGreatest,
      .has_nulls_first = top.orders[0].null_order == duckdb::OrderByNullType::NULLS_FIRST,
      .count = top.limit + top.offset,
      .boundary = top.dynamic_filter};
  if (const std::optional<std::vector<ExpressionSlot>> conditions = chain->conditions())
    wanted.filter = exact_filter_of(terms, *conditions);
  chain->scan().want(std::move(wanted));
}

/// DuckDB's `sum` would give a wider type than the counts that it adds.
// NOLINTBEGIN(readability-identifier-naming): DuckDB's templates call these.
struct AddCounts {
  template <typename State>
  static void Initialize(State& total) {
    total = 0;
  }
  template <typename Input, typename State, typename Self>
  static void Operation(State& total, const Input& count, duckdb::AggregateUnaryInput& /*input*/) {
    total += count;
  }
  template <typename Input, typename State, typename Self>
  static void ConstantOperation(State& total, const Input& count, duckdb::AggregateUnaryInput& /*input*/,
                                duckdb::idx_t times) {
    total += count * static_cast<Input>(times);
  }
  template <typename State, typename Self>
  static void Combine(const State& part, State& total, duckdb::AggregateInputData& /*input*/) {
    total += part;
  }
  template <typename Result, typename State>
  static void Finalize(State& total, Result& result, duckdb::AggregateFinalizeData& /*input*/) {
    result = total;
  }
  static bool IgnoreNull() { return true; }
};
// NOLINTEND(readability-identifier-naming)

/// The aggregate that makes one total of several of `partial`.
ExpressionSlot total_of(const duckdb::BoundAggregateExpression& partial, ExpressionSlot input) {
  ExpressionSlot copy = partial.Copy();
  auto& total = copy->Cast<duckdb::BoundAggregateExpression>();
  total.children.clear();
  total.children.push_back(std::move(input));
  if (partial.function.name.starts_with("count")) {
    total.function = duckdb::AggregateFunction::UnaryAggregate<int64_t, int64_t, int64_t, AddCounts>(
        duckdb::LogicalType::BIGINT, duckdb::LogicalType::BIGINT);
    total.function.name = "add_counts";
  }
  return copy;
}

/// Rewrites a plan so that the files whose totals are known are not scanned. What replaces an operator has
/// its table indexes, so nothing above it changes.
class TotalsRewriter {
 public:
  explicit TotalsRewriter(duckdb::Optimizer& optimizer)
      : context_(optimizer.context), binder_(optimizer.binder) {}

  void rewrite(OperatorSlot& step) {
    for (OperatorSlot& child : step->children) rewrite(child);
    if (is_plain_aggregate(*step)) {
      rewrite_aggregate(step);
    } else if (is_plain_distinct(*step)) {
      OperatorSlot& outputs = step->children[0];
      if (const std::optional<KnownRows> known = take_known(*outputs, outputs->expressions, {})) {
        duckdb::idx_t& index = outputs->Cast<duckdb::LogicalProjection>().table_index;
        const duckdb::idx_t kept = std::exchange(index, binder_.GenerateTableIndex());
        outputs = united(kept, std::move(outputs), *known);
      }
    }
  }

 private:
  struct KnownRows {
    duckdb::vector<duckdb::LogicalType> types;
    std::vector<std::vector<duckdb::Value>> rows;
    bool is_all = false;
  };

  /// Takes their files out of the scan below `reader`.
  std::optional<KnownRows> take_known(LogicalOperator& reader, const duckdb::vector<ExpressionSlot>& keys,
                                      const duckdb::vector<ExpressionSlot>& aggregates) const {
    const std::optional<ScanChain> chain = ScanChain::from(*reader.children[0]);
    if (!chain || (keys.empty() && aggregates.empty())) return std::nullopt;
    const QueryScope scope(context_);
    std::optional<KnownTotals> totals = find_known_totals(context_, *chain, keys, aggregates);
    if (!totals) return std::nullopt;
    ScanBinding& scan = chain->scan();
    note_read(scan.source().table, scan.source().selected, scan.filter());
    KnownRows known{.rows = std::move(totals->rows), .is_all = totals->rest.tasks.empty()};
    scan.read_only(std::move(totals->rest), totals->files);
    for (const auto* expressions : {&keys, &aggregates}) {
      for (const ExpressionSlot& expression : *expressions) known.types.push_back(expression->return_type);
    }
    return known;
  }

  OperatorSlot rows_of(duckdb::idx_t table_index, const KnownRows& known) const {
    auto rows =
        duckdb::make_uniq<duckdb::ColumnDataCollection>(duckdb::Allocator::Get(context_), known.types);
    duckdb::DataChunk chunk;
    chunk.Initialize(context_, known.types);
    for (const std::vector<duckdb::Value>& row : known.rows) {
      for (size_t column = 0; column < row.size(); ++column)
        chunk.SetValue(column, chunk.size(), row[column]);
      chunk.SetCardinality(chunk.size() + 1);
      if (chunk.size() < STANDARD_VECTOR_SIZE && &row != &known.rows.back()) continue;
      rows->Append(chunk);
      chunk.Reset();
    }
    auto source = duckdb::make_uniq<duckdb::LogicalColumnDataGet>(table_index, known.types, std::move(rows));
    source->SetEstimatedCardinality(known.rows.size());
    return source;
  }

  OperatorSlot united(duckdb::idx_t table_index, OperatorSlot scanned, const KnownRows& known) const {
    return duckdb::make_uniq<duckdb::LogicalSetOperation>(
        table_index, known.types.size(), rows_of(binder_.GenerateTableIndex(), known), std::move(scanned),
        LogicalOperatorType::LOGICAL_UNION, true);
  }

  void rewrite_aggregate(OperatorSlot& step) const {
    auto& partial = step->Cast<duckdb::LogicalAggregate>();
    const std::optional<KnownRows> known = take_known(partial, partial.groups, partial.expressions);
    if (!known) return;
    // A statement that writes finds the filters of its conflicts in the plan's scans.
    const bool needs_scan = duckdb::ClientConfig::GetConfig(context_).get_result_collector != nullptr;
    if (known->is_all && partial.groups.empty() && !needs_scan) {
      step = rows_of(partial.aggregate_index, *known);
      return;
    }
    const duckdb::idx_t both = binder_.GenerateTableIndex();
    const auto column = [&](size_t index) {
      return duckdb::make_uniq<duckdb::BoundColumnRefExpression>(known->types[index],
                                                                 duckdb::ColumnBinding(both, index));
    };
    auto total = duckdb::make_uniq<duckdb::LogicalAggregate>(
        std::exchange(partial.group_index, binder_.GenerateTableIndex()),
        std::exchange(partial.aggregate_index, binder_.GenerateTableIndex()),
        duckdb::vector<ExpressionSlot>());
    while (total->groups.size() < partial.groups.size())
      total->groups.push_back(column(total->groups.size()));
    for (const ExpressionSlot& aggregate : partial.expressions) {
      total->expressions.push_back(total_of(aggregate->Cast<duckdb::BoundAggregateExpression>(),
                                            column(total->groups.size() + total->expressions.size())));
    }
    total->grouping_sets = partial.grouping_sets;
    for (const auto& statistics : partial.group_stats)
      total->group_stats.push_back(statistics ? statistics->ToUnique() : nullptr);
    total->SetEstimatedCardinality(partial.EstimateCardinality(context_));
    total->children.push_back(united(both, std::move(step), *known));
    step = std::move(total);
  }

  duckdb::ClientContext& context_;
  duckdb::Binder& binder_;
};

}  // namespace

void add_plan_rules(duckdb::DBConfig& config) {
  duckdb::OptimizerExtension extension;
  extension.pre_optimize_function = [](duckdb::OptimizerExtensionInput& input, OperatorSlot& plan) {
    guarded([&] {
      for_each_operator(*plan, [&](LogicalOperator& step) { ask_for_statistics(input.context, step); });
    });
  };
  extension.optimize_function = [](duckdb::OptimizerExtensionInput& input, OperatorSlot& plan) {
    guarded([&] {
      TotalsRewriter(input.optimizer).rewrite(plan);
      for_each_operator(*plan, [&](LogicalOperator& step) {
        if (step.type == LogicalOperatorType::LOGICAL_TOP_N)
          tell_scan_of_order(input.context, step.Cast<duckdb::LogicalTopN>());
      });
      cast_instants_without_calendar(input.context, *plan);
    });
  };
  duckdb::OptimizerExtension::Register(config, std::move(extension));
}

}  // namespace bergy::sql
