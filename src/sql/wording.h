// Rewords DuckDB's error messages for someone who typed Spark's SQL, and never saw its translation.
#pragma once

#include <duckdb.hpp>

#include <string>

#include "sql/dialect/translate.h"

namespace bergy::sql {

/// While it lives, DuckDB's errors on this thread quote the statement as it was typed.
class TypedStatement {
 public:
  /// `line` is that of its script, or 0. The tokens must outlive this.
  TypedStatement(Tokens tokens, int line, const TableNamer& name_table);
  TypedStatement(const TypedStatement&) = delete;
  TypedStatement& operator=(const TypedStatement&) = delete;
  ~TypedStatement();

  /// What to give DuckDB.
  const std::string& sql() const { return translation_.sql; }
  /// The message with the typed line below it, and a mark at what became this offset of `sql`.
  std::string pointing_at(size_t offset, const std::string& message) const;

 private:
  Tokens tokens_;
  int line_;
  Translation translation_;
  const TypedStatement* outer_;
};

/// The message of an error that is DuckDB's own.
std::string reworded(const duckdb::ErrorData& error);

/// The message for a function or operator that is given a variant, or a list or struct with one.
std::string cannot_take_variants(const std::string& function);

}  // namespace bergy::sql
