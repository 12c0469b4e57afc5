#pragma once

#include <duckdb.hpp>

#include <string>

#include "bergy/types.h"

namespace bergy::sql {

/// Casts values for storing in a column: `result` is of the type `to_duckdb(type)`. Unlike CAST, it names
/// the column in its InvalidInputError, and never drops a field of a struct. At most one chunk of rows.
void store(duckdb::ClientContext& context, duckdb::Vector& source, duckdb::Vector& result,
           duckdb::idx_t count, const Type& type, const std::string& column);

[[noreturn]] void throw_does_not_fit(const std::string& column, const Type& type, const std::string& reason);

/// Adds the functions behind `stored` and `stored_default` (sql/engine.h). They find fields in `target`,
/// which must outlive the database.
void register_store_functions(duckdb::DatabaseInstance& database, const Schema& target);

}  // namespace bergy::sql
