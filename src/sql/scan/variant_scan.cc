#include "sql/scan/variant_scan.h"

#include <duckdb/planner/expression/list.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include <algorithm>
#include <map>

#include "base/shortcuts.h"
#include "base/text.h"
#include "sql/guards/plan_walk.h"
#include "sql/scan/filter_pushdown.h"
#include "sql/scan/part_reader.h"
#include "sql/scan/table_scan.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

constexpr duckdb::column_t kFirstPartColumn = kFileColumn + 1000;

std::string name_of_part(const VariantPart& part, const std::string& column_name) {
  using enum VariantPart::Role;
  const std::string path = column_name + "." + join(part.path, ".");
  if (part.role == kUnconverted) return "other_types(" + path + ")";
  return part.role == kPresence ? "has(" + path + ")" : path;
}

ExpressionSlot constant_true() {
  return duckdb::make_uniq<duckdb::BoundConstantExpression>(duckdb::Value::BOOLEAN(true));
}

/// Where a test has one value in a whole chunk, DuckDB looks at each row unless the test is a comparison.
ExpressionSlot as_comparison(ExpressionSlot test) {
  return duckdb::make_uniq<duckdb::BoundComparisonExpression>(duckdb::ExpressionType::COMPARE_EQUAL,
                                                              std::move(test), constant_true());
}

/// Finds what `by_conversion` made, and puts one of its two branches in its place.
class BranchTaker {
 public:
  BranchTaker(const ColumnTerms& terms, std::span<const VariantPart> parts) : terms_(terms), parts_(parts) {}

  ExpressionSlot with_branch(const duckdb::Expression& condition, bool converted) {
    ExpressionSlot copy = condition.Copy();
    take(copy, converted);
    return copy;
  }

  /// The columns that chose between the branches, by their parts' ids.
  const std::map<int32_t, ExpressionSlot>& unconverted() const { return unconverted_; }

 private:
  void take(ExpressionSlot& expression, bool converted) {
    if (expression->GetExpressionClass() == duckdb::ExpressionClass::BOUND_CASE) {
      auto& choice = expression->Cast<duckdb::BoundCaseExpression>();
      if (choice.case_checks.size() == 1 && note_if_unconverted(*choice.case_checks[0].when_expr)) {
        ExpressionSlot branch = std::move(converted ? choice.case_checks[0].then_expr : choice.else_expr);
        expression = std::move(branch);
        return;
      }
    }
    duckdb::ExpressionIterator::EnumerateChildren(*expression,
                                                  [&](ExpressionSlot& child) { take(child, converted); });
  }

  bool note_if_unconverted(const duckdb::Expression& comparison) {
    if (comparison.GetExpressionType() != duckdb::ExpressionType::COMPARE_EQUAL) return false;
    const duckdb::Expression& test = *comparison.Cast<duckdb::BoundComparisonExpression>().left;
    if (test.GetExpressionType() != duckdb::ExpressionType::OPERATOR_IS_NULL) return false;
    const duckdb::Expression& column = *test.Cast<duckdb::BoundOperatorExpression>().children[0];
    const Field* field = terms_.field_of(column);
    const VariantPart* part = field != nullptr ? find_part(parts_, field->id) : nullptr;
    if (part == nullptr || part->role != VariantPart::Role::kUnconverted) return false;
    unconverted_[part->id] = column.Copy();
    return true;
  }

  const ColumnTerms& terms_;
  std::span<const VariantPart> parts_;
  std::map<int32_t, ExpressionSlot> unconverted_;
};

}  // namespace

duckdb::idx_t VariantScan::add(duckdb::LogicalGet& get, VariantPart part, const std::string& column_name) {
  size_t index = 0;
  for (;; ++index) {
    part.id = kNoFieldId - 1 - static_cast<int32_t>(index);
    if (index == parts_.size() || parts_[index] == part) break;
  }
  const duckdb::column_t column = kFirstPartColumn + index;
  if (index == parts_.size()) {
    const Field& field =
        fields_.emplace_back(Field{part.id, name_of_part(part, column_name), part.column_type()});
    parts_.push_back(std::move(part));
    get.virtual_columns.emplace(column, duckdb::TableColumn(field.name, to_duckdb(field.type)));
    get.AddColumnId(column);
  }
  const auto& columns = get.GetColumnIds();
  return std::ranges::find(columns, column, [](const auto& each) { return each.GetPrimaryIndex(); }) -
         columns.begin();
}

const Field* VariantScan::field_of(duckdb::column_t column) const {
  const bool is_part = column >= kFirstPartColumn && column - kFirstPartColumn < fields_.size();
  return is_part ? &fields_[column - kFirstPartColumn] : nullptr;
}

std::string VariantScan::describe_filter(Schema schema) const {
  std::ranges::copy(fields_, std::back_inserter(schema.fields));
  return to_string(filter_, schema);
}

bool VariantScan::push_down(duckdb::ClientContext& context, duckdb::idx_t table_index,
                            const std::vector<Field>& columns, ExpressionSlot& condition) {
  if (parts_.empty() || !is_enabled(Shortcut::kVariantPruning)) return false;
  const ColumnTerms terms = ColumnTerms(context, table_index, columns).with_variant_parts();
  if (std::ranges::none_of(terms.fields_in(*condition), [](int32_t id) { return id < 0; })) return false;
  BranchTaker taker(terms, parts_);
  const ExpressionSlot if_converted = taker.with_branch(*condition, true);
  // The optimiser offers again what was left of a condition.
  if (if_converted->IsFoldable()) return true;
  const Pushdown pushed = sql::push_down(terms, *if_converted);
  if (pushed.filter.is_always()) return false;

  // A value of another type always reaches the condition, which may find it equal, or raise an error.
  std::vector<Filter> ways{pushed.filter};
  for (const auto& [id, column] : taker.unconverted())
    ways.push_back(Filter::test(Op::kNotNull, *terms.field_of(*column)));
  filter_ = narrowed(filter_, Filter::any_of(std::move(ways)));
  if (pushed.exact && taker.unconverted().size() == 1 && is_enabled(Shortcut::kReaderFilters)) {
    ExpressionSlot otherwise = taker.with_branch(*condition, false);
    condition = as_comparison(
        by_conversion(taker.unconverted().begin()->second->Copy(), constant_true(), std::move(otherwise)));
  }
  return true;
}

std::vector<int32_t> VariantScan::tested_fields() const {
  std::vector<int32_t> ids = referenced_fields(filter_);
  for (int32_t& id : ids) {
    if (const VariantPart* part = find_part(parts_, id)) id = part->column_id;
  }
  return ids;
}

bool VariantScan::may_match(const DataFile& file) const {
  return filter_.is_always() || !is_enabled(Shortcut::kFilePruning) || parts_may_match(filter_, parts_, file);
}

ExpressionSlot by_conversion(ExpressionSlot unconverted, ExpressionSlot converted, ExpressionSlot otherwise) {
  auto has_converted = duckdb::make_uniq<duckdb::BoundOperatorExpression>(
      duckdb::ExpressionType::OPERATOR_IS_NULL, duckdb::LogicalType::BOOLEAN);
  has_converted->children.push_back(std::move(unconverted));
  return duckdb::make_uniq<duckdb::BoundCaseExpression>(as_comparison(std::move(has_converted)),
                                                        std::move(converted), std::move(otherwise));
}

}  // namespace bergy::sql
