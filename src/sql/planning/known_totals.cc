#include "sql/planning/known_totals.h"

#include <duckdb/planner/expression/bound_aggregate_expression.hpp>

#include <algorithm>
#include <unordered_map>

#include "base/runtime/parallel.h"
#include "base/shortcuts.h"
#include "bergy/engine/known_answers.h"
#include "sql/planning/file_expressions.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

using Cells = std::vector<duckdb::Value>;

struct SameGroup {
  size_t operator()(const Cells& keys) const {
    size_t hash = 0;
    for (const duckdb::Value& key : keys) hash = (hash * 31) + key.Hash();
    return hash;
  }
  bool operator()(const Cells& one, const Cells& other) const {
    return std::ranges::equal(one, other, duckdb::Value::NotDistinctFrom);
  }
};

struct Measure {
  duckdb::LogicalType type;
  /// None for a count.
  std::optional<Extreme> extreme;
  bool has_argument = false;
  /// The argument, if it is just a field.
  std::optional<Field> field;
  bool is_top_level = false;
  std::unique_ptr<FileExpression> argument;
};

/// What one file adds to one measure.
struct Share {
  /// Of a count: the rows that it leaves out.
  int64_t nulls = 0;
  /// Of an extreme: the argument's one value. Without one, the file's bounds are asked.
  std::optional<duckdb::Value> value;
};

struct KnownFile {
  const ScanTask* task;
  std::vector<Share> shares;
  /// Whether `rows` has to be found. If not, it stays 0.
  bool is_counted = false;
  int64_t rows = 0;
};

struct KnownGroup {
  Cells keys;
  std::vector<KnownFile> files;
  /// Nothing if the files have to be scanned after all.
  std::optional<Cells> totals;
};

class Tally {
 public:
  explicit Tally(const ScanBinding& scan) : scan_(scan), metadata_(*scan.source().table.metadata) {}

  /// False if no file could be known.
  bool prepare(const ScanChain& chain, const ColumnTerms& terms, const duckdb::vector<ExpressionSlot>& keys,
               const duckdb::vector<ExpressionSlot>& aggregates) {
    const auto at_scan = [&](const duckdb::Expression& expression) {
      ExpressionSlot result = chain.at_scan(expression);
      if (result) std::ranges::copy(terms.fields_in(*result), std::back_inserter(field_ids_));
      return result;
    };
    for (const ExpressionSlot& key : keys) {
      const ExpressionSlot expression = at_scan(*key);
      if (!expression || !keys_.emplace_back(FileExpression::of(*expression, terms))) return false;
    }
    for (const ExpressionSlot& expression : aggregates) {
      const auto& aggregate = expression->Cast<duckdb::BoundAggregateExpression>();
      Measure& measure = measures_.emplace_back(Measure{.type = aggregate.return_type});
      if (aggregate.function.name == "min") measure.extreme = Extreme::kLeast;
      if (aggregate.function.name == "max") measure.extreme = Extreme::kGreatest;
      if (aggregate.children.empty()) continue;
      const ExpressionSlot argument = at_scan(*aggregate.children[0]);
      if (!argument) return false;
      measure.has_argument = true;
      measure.argument = FileExpression::of(*argument, terms);
      if (const Field* field = terms.field_of(*argument)) measure.field = *field;
      measure.is_top_level = argument->GetExpressionClass() == duckdb::ExpressionClass::BOUND_COLUMN_REF;
    }
    const std::optional<std::vector<ExpressionSlot>> conditions = chain.conditions();
    if (!conditions) return false;
    for (const ExpressionSlot& condition : *conditions)
      conditions_.emplace_back(*condition, terms, metadata_);
    return true;
  }

  std::optional<KnownTotals> run() {
    const std::shared_ptr<const ScanPlan> plan = scan_.plan_with_stats(field_ids_);
    const bool may_leave_some = is_enabled(Shortcut::kPartialCounts);
    if (keys_.empty()) {
      groups_.emplace_back();
    } else if (!may_leave_some) {
      return std::nullopt;
    }
    for (const ScanTask& task : plan->tasks) {
      if (!take(task) && !may_leave_some) return std::nullopt;
    }
    const auto context = std::make_shared<const ScanContext>(scan_.source().table);
    count_rows(*context);
    const auto total_group = [&](size_t i) { groups_[i].totals = totals_of(context, groups_[i]); };
    if (std::ranges::any_of(measures_, [](const Measure& measure) { return measure.extreme.has_value(); })) {
      parallel_for_files(metadata_.location, groups_.size(), total_group);
    } else {
      for (size_t i = 0; i < groups_.size(); ++i) total_group(i);
    }
    return gather(*plan);
  }

 private:
  /// Puts the file in its group, if all is known of it.
  bool take(const ScanTask& task) {
    for (FileCondition& condition : conditions_) {
      if (!condition.holds_in(task.file)) return false;
    }
    Cells keys;
    for (const auto& key : keys_) {
      std::optional<duckdb::Value> value = key->value_in(task.file, metadata_);
      if (!value) return false;
      keys.push_back(std::move(*value));
    }
    // A group is there only if it has a live row.
    KnownFile file{.task = &task, .is_counted = !keys_.empty()};
    for (Measure& measure : measures_) {
      std::optional<Share> share = share_of(measure, task);
      if (!share) return false;
      file.is_counted = file.is_counted || !measure.extreme || share->value;
      file.shares.push_back(std::move(*share));
    }
    if (file.is_counted && !is_countable(task)) return false;
    const size_t place = keys.empty() ? 0 : places_.try_emplace(keys, groups_.size()).first->second;
    if (place == groups_.size()) groups_.push_back({std::move(keys)});
    groups_[place].files.push_back(std::move(file));
    return true;
  }

  std::optional<Share> share_of(Measure& measure, const ScanTask& task) const {
    if (!measure.has_argument) return Share();
    if (measure.extreme && !is_enabled(Shortcut::kExtremesFromMetadata)) return std::nullopt;
    if (measure.field && measure.extreme && measure.is_top_level &&
        has_bounds_for(task, *measure.field, metadata_))
      return Share();
    if (measure.field && !measure.extreme) {
      if (const std::optional<int64_t> nulls = count_nulls(task, *measure.field, metadata_))
        return Share{*nulls};
    }
    std::optional<duckdb::Value> value =
        measure.argument ? measure.argument->value_in(task.file, metadata_) : std::nullopt;
    if (!value) return std::nullopt;
    return measure.extreme ? Share{.value = std::move(value)}
                           : Share{value->IsNull() ? task.file.record_count : 0};
  }

  void count_rows(const ScanContext& context) {
    std::vector<KnownFile*> files;
    std::vector<const ScanTask*> tasks;
    for (KnownGroup& group : groups_) {
      for (KnownFile& file : group.files) {
        if (file.is_counted) tasks.push_back(files.emplace_back(&file)->task);
      }
    }
    const std::vector<int64_t> rows = count_live_rows(context, tasks);
    for (size_t i = 0; i < files.size(); ++i) files[i]->rows = rows[i];
  }

  std::optional<Cells> totals_of(const std::shared_ptr<const ScanContext>& context,
                                 const KnownGroup& group) const {
    Cells totals;
    for (size_t i = 0; i < measures_.size(); ++i) {
      if (measures_[i].extreme) {
        std::optional<duckdb::Value> extreme = extreme_of(context, group, i);
        if (!extreme) return std::nullopt;
        totals.push_back(std::move(*extreme));
        continue;
      }
      int64_t count = 0;
      for (const KnownFile& file : group.files)
        count += std::max<int64_t>(file.rows - file.shares[i].nulls, 0);
      totals.push_back(duckdb::Value::BIGINT(count));
    }
    return totals;
  }

  std::optional<duckdb::Value> extreme_of(const std::shared_ptr<const ScanContext>& context,
                                          const KnownGroup& group, size_t index) const {
    // With fewer, looking for a bound in its file saves too little over the scan.
    constexpr size_t kFewestFiles = 4;
    const Measure& measure = measures_[index];
    const Extreme extreme = measure.extreme.value();
    duckdb::Value best(measure.type);
    const auto consider = [&](const duckdb::Value& value) {
      if (!value.IsNull() && (best.IsNull() || (extreme == Extreme::kLeast ? value < best : value > best)))
        best = value;
    };
    std::vector<const ScanTask*> bounded;
    for (const KnownFile& file : group.files) {
      const std::optional<duckdb::Value>& value = file.shares[index].value;
      if (!value) bounded.push_back(file.task);
      if (value && file.rows > 0) consider(*value);
    }
    if (bounded.empty()) return best;
    const Field& column = measure.field.value();
    const std::optional<Value> found =
        find_extreme(context, bounded, column, extreme, keys_.empty() || bounded.size() >= kFewestFiles);
    if (!found) return std::nullopt;
    consider(to_duckdb(*found, column.type));
    return best;
  }

  std::optional<KnownTotals> gather(const ScanPlan& plan) {
    KnownTotals known{.rest = {.counts = plan.counts}};
    std::vector<bool> is_known(plan.tasks.size());
    for (auto& [keys, files, totals] : groups_) {
      if (!totals) continue;
      for (const KnownFile& file : files) is_known[file.task - plan.tasks.data()] = true;
      known.files += std::ssize(files);
      if (!keys.empty() && std::ranges::all_of(files, [](const KnownFile& file) { return file.rows == 0; }))
        continue;
      std::ranges::move(*totals, std::back_inserter(known.rows.emplace_back(std::move(keys))));
    }
    if (known.files == 0 && !(plan.tasks.empty() && keys_.empty())) return std::nullopt;
    for (size_t i = 0; i < plan.tasks.size(); ++i) {
      if (!is_known[i]) known.rest.tasks.push_back(plan.tasks[i]);
    }
    return known;
  }

  const ScanBinding& scan_;
  const TableMetadata& metadata_;
  std::vector<int32_t> field_ids_;
  std::vector<FileCondition> conditions_;
  std::vector<std::unique_ptr<FileExpression>> keys_;
  std::vector<Measure> measures_;
  std::vector<KnownGroup> groups_;
  std::unordered_map<Cells, size_t, SameGroup, SameGroup> places_;
};

}  // namespace

bool may_be_known(const duckdb::BoundAggregateExpression& aggregate) {
  if (aggregate.filter || aggregate.order_bys || aggregate.IsDistinct() || aggregate.children.size() > 1)
    return false;
  const std::string& name = aggregate.function.name;
  if (name == "count_star" || name == "count") return true;
  const duckdb::LogicalType& type = aggregate.return_type;
  return (name == "min" || name == "max") && aggregate.children.size() == 1 &&
         type == aggregate.children[0]->return_type && !type.IsNested();
}

std::optional<KnownTotals> find_known_totals(duckdb::ClientContext& context, const ScanChain& chain,
                                             const duckdb::vector<ExpressionSlot>& keys,
                                             const duckdb::vector<ExpressionSlot>& aggregates) {
  // DuckDB's values of these do not compare as its groups do.
  if (std::ranges::any_of(keys, [](const ExpressionSlot& key) { return key->return_type.IsNested(); }))
    return std::nullopt;
  Tally tally(chain.scan());
  return tally.prepare(chain, chain.terms(context), keys, aggregates) ? tally.run() : std::nullopt;
}

}  // namespace bergy::sql
