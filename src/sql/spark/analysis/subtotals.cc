// The keys of ROLLUP, CUBE and GROUPING SETS. Each is NULL in the subtotals that leave it out, so an
// expression must stand for a key just where it does in Spark, which goes by how it was written.
#include <duckdb/parser/parsed_expression_iterator.hpp>

#include "base/formatted.h"
#include "base/text.h"
#include "sql/spark/analysis/function_table.h"
#include "sql/spark/analysis/queries.h"

namespace bergy::sql::spark {
namespace {

/// Whether the parts of the expression that read columns all pass the test.
template <typename Test>
bool is_made_of(const Parsed& node, const Test& is_given) {
  if (is_given(node)) return true;
  bool result = node.GetExpressionClass() != duckdb::ExpressionClass::COLUMN_REF;
  duckdb::ParsedExpressionIterator::EnumerateChildren(
      node, [&](const Parsed& child) { result = result && is_made_of(child, is_given); });
  return result;
}

bool reads_no_column(const Parsed& node) {
  return is_made_of(node, [](const Parsed& /*part*/) { return false; });
}

bool is_spelt_alike(const Typed& left, const Typed& right) {
  return left.node->Equals(*right.node) && equals_ignoring_case(left.text, right.text);
}

[[noreturn]] void refuse_spellings(const Typed& one, const Typed& other) {
  refuse(formatted("writing a key of subtotals both as {} and as {}", one.text, other.text));
}

}  // namespace

size_t Subtotals::add_key(const Typed& value, bool is_name) {
  const bool is_column = is_name && !reads_no_column(*value.node);
  for (size_t i = 0; i < keys_.size(); ++i) {
    const Key& key = keys_[i];
    if (!key.written.node->Equals(*value.node) || key.is_column != is_column) continue;
    if (!is_column && !is_spelt_alike(key.written, value)) refuse_spellings(key.written, value);
    return i;
  }
  keys_.push_back({value, value, is_column});
  return keys_.size() - 1;
}

void Subtotals::set_keys_apart(Analyzer& analyzer) {
  for (size_t i = 0; i < keys_.size(); ++i) {
    Key& key = keys_[i];
    const auto is_other_key = [&](const Parsed& part) {
      return std::ranges::any_of(
          keys_, [&](const Key& other) { return &other != &key && other.written.node->Equals(part); });
    };
    key.is_apart =
        !key.is_column && !key.written.node->HasSubquery() && is_made_of(*key.written.node, is_other_key);
    if (!key.is_apart) continue;
    const Typed number = literal(Datum::BIGINT(static_cast<int64_t>(i)));
    key.grouped.node =
        analyzer.duck("struct_extract_at(row($1, $2), 1)", key.written.type, {key.written, number}).node;
    key.grouped.is_literal = false;
  }
}

std::optional<Typed> Subtotals::key_for(const Typed& value, bool is_whole) const {
  for (const Key& key : keys_) {
    if (!key.is_apart || !is_spelt_alike(key.written, value)) continue;
    // Spark would make that one NULL too, as the 1 of `sum(x) + 1`.
    if (!is_whole && reads_no_column(*value.node))
      refuse(formatted("the constant {} both as a key of subtotals and inside an expression", value.text));
    return Typed{key.grouped.node, value.type, value.text, value.name};
  }
  return std::nullopt;
}

void Subtotals::require_no_key(const Typed& value) const {
  const auto is_same = [&](const Key& key) { return key.written.node->Equals(*value.node); };
  if (std::ranges::any_of(keys_, [&](const Key& key) { return key.is_column && is_same(key); })) return;
  for (const Key& key : keys_) {
    if (key.is_apart && is_same(key)) refuse_spellings(key.written, value);
  }
}

}  // namespace bergy::sql::spark
