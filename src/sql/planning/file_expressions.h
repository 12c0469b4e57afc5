// Computes an expression once for a whole file, where its manifest proves that all its rows give one value.
#pragma once

#include <duckdb/execution/expression_executor.hpp>

#include <memory>
#include <optional>
#include <vector>

#include "bergy/spec/pruning.h"
#include "sql/planning/column_terms.h"

namespace bergy::sql {

/// One thread at a time.
class FileExpression {
 public:
  struct Input {
    Term term;
    /// Of the term, which is then a column: a transform that no Term can have, such as a bucket.
    std::optional<Transform> transform;

    Type type() const;
    /// What the expression reads in place of the file's rows.
    std::optional<Value> value_in(const DataFile& file, const TableMetadata& metadata) const;
  };

  /// Null if no manifest could tell its value, as when it draws a random number or reads a list.
  static std::unique_ptr<FileExpression> of(const duckdb::Expression& expression, const ColumnTerms& terms);

  FileExpression(duckdb::ClientContext& context, duckdb::unique_ptr<duckdb::Expression> expression,
                 std::vector<Input> inputs);

  /// The file needs the statistics of its fields. Nothing if the rows may differ, or the expression fails.
  std::optional<duckdb::Value> value_in(const DataFile& file, const TableMetadata& metadata);

 private:
  /// It depends on a row only through these. Each has the column of `row_` in its own place.
  std::vector<Input> inputs_;
  duckdb::unique_ptr<duckdb::Expression> expression_;
  duckdb::ClientContext& context_;
  /// These three are made when first needed, which for most expressions is never.
  std::unique_ptr<duckdb::ExpressionExecutor> executor_;
  duckdb::DataChunk row_;
  duckdb::DataChunk result_;
};

/// A condition of a scan. One thread at a time.
class FileCondition {
 public:
  /// `metadata` must outlive it.
  FileCondition(const duckdb::Expression& condition, const ColumnTerms& terms, const TableMetadata& metadata);

  /// True only if every row of the file satisfies it.
  bool holds_in(const DataFile& file);

 private:
  const TableMetadata* metadata_;
  std::optional<Pruners> exact_;
  std::unique_ptr<FileExpression> expression_;
};

inline bool is_true(const duckdb::Value& condition) {
  return !condition.IsNull() && condition.GetValue<bool>();
}

}  // namespace bergy::sql
