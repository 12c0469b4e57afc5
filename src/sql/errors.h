// Carries bergy's typed errors through DuckDB, and turns DuckDB's own into bergy's.
#pragma once

#include <duckdb.hpp>

#include "bergy/error.h"

namespace bergy::sql {

/// DuckDB flattens what is thrown inside it to text. This is our error as a DuckDB exception that
/// remembers its type.
duckdb::Exception to_duckdb(const Error& error);

/// Runs `action`. Wrap in it all library code that DuckDB calls.
template <typename Action>
decltype(auto) guarded(Action&& action) {
  try {
    return std::forward<Action>(action)();
  } catch (const Error& error) {
    throw to_duckdb(error);
  }
}

/// Whether `guarded` made it.
bool is_ours(const duckdb::ErrorData& error);

/// The reverse: throws the error that `guarded` caught, or the closest of ours to one of DuckDB's own.
[[noreturn]] void throw_error(const duckdb::ErrorData& error);

}  // namespace bergy::sql
