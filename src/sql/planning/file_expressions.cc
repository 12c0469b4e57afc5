#include "sql/planning/file_expressions.h"

#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include "base/shortcuts.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/file_ranges.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/transforms.h"
#include "sql/guards/plan_walk.h"
#include "sql/scan/filter_pushdown.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

void replace_field(ExpressionSlot& expression, const ColumnTerms& terms, duckdb::idx_t column) {
  if (terms.field_of(*expression) != nullptr) {
    expression = duckdb::make_uniq<duckdb::BoundReferenceExpression>(expression->return_type, column);
    return;
  }
  duckdb::ExpressionIterator::EnumerateChildren(
      *expression, [&](ExpressionSlot& child) { replace_field(child, terms, column); });
}

/// Of `system.bucket(16, column)` or `system.truncate(10, column)`.
std::optional<FileExpression::Input> transformed_column(const duckdb::Expression& expression,
                                                        const ColumnTerms& terms) {
  if (expression.GetExpressionClass() != duckdb::ExpressionClass::BOUND_FUNCTION) return std::nullopt;
  const auto& call = expression.Cast<duckdb::BoundFunctionExpression>();
  const bool is_bucket = call.function.name == "bucket";
  if (!is_bucket && call.function.name != "truncate") return std::nullopt;
  const std::optional<duckdb::Value> size = terms.constant(*call.children[0]);
  const Field* column = terms.field_of(*call.children[1]);
  if (!size || size->IsNull() || column == nullptr) return std::nullopt;
  const Transform transform{is_bucket ? TransformKind::kBucket : TransformKind::kTruncate,
                            size->GetValue<int32_t>()};
  if (!can_transform(transform, column->type)) return std::nullopt;
  return FileExpression::Input{Term(*column), transform};
}

/// Finds the largest terms, and has each read a column of its own. False if anything else depends on the row.
bool take_inputs(ExpressionSlot& expression, const ColumnTerms& terms,
                 std::vector<FileExpression::Input>& inputs) {
  if (std::optional<Term> term = terms.term_of(*expression)) {
    // Equal bounds of a float may stand for both zeros.
    if (!has_order(term->column().type) || is_floating_point(term->column().type)) return false;
    replace_field(expression, terms, inputs.size());
    inputs.push_back({std::move(*term)});
    return true;
  }
  if (std::optional<FileExpression::Input> input = transformed_column(*expression, terms)) {
    expression = duckdb::make_uniq<duckdb::BoundReferenceExpression>(expression->return_type, inputs.size());
    inputs.push_back(std::move(*input));
    return true;
  }
  bool is_known = expression->GetExpressionClass() != duckdb::ExpressionClass::BOUND_COLUMN_REF;
  duckdb::ExpressionIterator::EnumerateChildren(
      *expression, [&](ExpressionSlot& child) { is_known = is_known && take_inputs(child, terms, inputs); });
  return is_known;
}

/// A value of the term's column for which it gives what it gives in each of the file's rows.
std::optional<Value> stand_in_for(const Term& term, const DataFile& file, const TableMetadata& metadata) {
  ValueRange range = proven_range(file, term.column(), metadata);
  if (!range.may_have_ordinary) return Value();
  if (range.may_have_null || range.lower.is_null() || range.upper.is_null()) return std::nullopt;
  if (term.column().type.kind() == TypeKind::kString && !is_valid_utf8(range.lower.as_bytes()))
    return std::nullopt;
  return term.is_constant_between(range.lower, range.upper) ? std::optional(std::move(range.lower))
                                                            : std::nullopt;
}

}  // namespace

Type FileExpression::Input::type() const {
  return transform ? result_type(*transform, term.column().type) : term.column().type;
}

std::optional<Value> FileExpression::Input::value_in(const DataFile& file,
                                                     const TableMetadata& metadata) const {
  if (!transform) return stand_in_for(term, file, metadata);
  const std::vector<PartitionField>& parts = metadata.spec(file.spec_id).fields;
  for (size_t i = 0; i < std::min(parts.size(), file.partition.size()); ++i) {
    if (parts[i].source_id == term.column().id && parts[i].transform == *transform) return file.partition[i];
  }
  const std::optional<Value> only = stand_in_for(term, file, metadata);
  try {
    return only ? std::optional(apply_transform(*transform, *only, term.column().type)) : std::nullopt;
  } catch (const InvalidInputError&) {
    return std::nullopt;  // It overflows, which is for the query to report.
  }
}

std::unique_ptr<FileExpression> FileExpression::of(const duckdb::Expression& expression,
                                                   const ColumnTerms& terms) {
  if (expression.IsVolatile() || expression.HasParameter()) return nullptr;
  ExpressionSlot copy = expression.Copy();
  std::vector<Input> inputs;
  if (!take_inputs(copy, terms, inputs)) return nullptr;
  return std::make_unique<FileExpression>(terms.context(), std::move(copy), std::move(inputs));
}

FileExpression::FileExpression(duckdb::ClientContext& context, ExpressionSlot expression,
                               std::vector<Input> inputs)
    : inputs_(std::move(inputs)), expression_(std::move(expression)), context_(context) {}

std::optional<duckdb::Value> FileExpression::value_in(const DataFile& file, const TableMetadata& metadata) {
  std::vector<Value> values;
  for (const Input& input : inputs_) {
    std::optional<Value> value = input.value_in(file, metadata);
    if (!value) return std::nullopt;
    values.push_back(std::move(*value));
  }
  if (!executor_) {
    executor_ = std::make_unique<duckdb::ExpressionExecutor>(context_, *expression_);
    duckdb::vector<duckdb::LogicalType> types;
    for (const Input& input : inputs_) types.push_back(to_duckdb(input.type()));
    if (!types.empty()) row_.Initialize(context_, types, 1);
    result_.Initialize(context_, {expression_->return_type});
  }
  try {
    row_.Reset();
    for (size_t i = 0; i < values.size(); ++i) row_.SetValue(i, 0, to_duckdb(values[i], inputs_[i].type()));
    row_.SetCardinality(1);
    result_.Reset();
    executor_->Execute(row_, result_);
    return result_.GetValue(0, 0);
  } catch (const duckdb::Exception&) {
    return std::nullopt;  // The query may never compute it for these rows.
  }
}

FileCondition::FileCondition(const duckdb::Expression& condition, const ColumnTerms& terms,
                             const TableMetadata& metadata)
    : metadata_(&metadata) {
  if (!is_enabled(Shortcut::kWholeFileMatches)) return;
  if (Pushdown pushed = push_down(terms, condition); pushed.exact) {
    exact_.emplace(std::move(pushed.filter), metadata);
  } else if (is_enabled(Shortcut::kFunctionPruning)) {
    expression_ = FileExpression::of(condition, terms);
  }
}

bool FileCondition::holds_in(const DataFile& file) {
  if (exact_) return is_proven_to_match(file, *exact_);
  const std::optional<duckdb::Value> value =
      expression_ ? expression_->value_in(file, *metadata_) : std::nullopt;
  return value && is_true(*value);
}

}  // namespace bergy::sql
