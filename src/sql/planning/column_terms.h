// Recognises a scan's columns in DuckDB's expressions, and the functions of them that the library knows.
#pragma once

#include <duckdb/planner/expression/bound_function_expression.hpp>

#include <optional>
#include <vector>

#include "bergy/spec/terms.h"

namespace bergy::sql {

class ColumnTerms {
 public:
  /// `columns` are those that references to `table_index` mean, in order.
  ColumnTerms(duckdb::ClientContext& context, duckdb::idx_t table_index, std::vector<Field> columns)
      : context_(context), table_index_(table_index), columns_(std::move(columns)) {}

  duckdb::ClientContext& context() const { return context_; }

  /// The same, to which the parts of variants are columns too.
  ColumnTerms with_variant_parts() && {
    has_variant_parts_ = true;
    return std::move(*this);
  }

  /// A column, or a field of one through structs; otherwise null, as for a metadata column.
  const Field* field_of(const duckdb::Expression& expression) const;
  /// The ids of all such fields in it.
  std::vector<int32_t> fields_in(const duckdb::Expression& expression) const;
  /// A term that has a time zone is for one thread at a time.
  std::optional<Term> term_of(const duckdb::Expression& expression) const;
  /// Nothing if it depends on a row, or fails.
  std::optional<duckdb::Value> constant(const duckdb::Expression& expression) const;

 private:
  std::optional<Term> term_of_call(const duckdb::BoundFunctionExpression& function) const;
  std::optional<Term> extended(const duckdb::Expression& operand, const Call& call,
                               const duckdb::Expression& result) const;

  duckdb::ClientContext& context_;
  duckdb::idx_t table_index_;
  std::vector<Field> columns_;
  bool has_variant_parts_ = false;
};

}  // namespace bergy::sql
