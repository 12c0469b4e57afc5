// Casts text in SQL by the library's one rule, which refuses to round.
#pragma once

#include <duckdb.hpp>

namespace bergy::sql {

/// Whether a cast between the types makes a number, a boolean or a time of text, at any depth.
bool parses_text(const duckdb::LogicalType& source, const duckdb::LogicalType& target);

/// A cast in which text, also that in JSON, a variant or an enum, follows the rule of `parse_value`:
/// it is never rounded. Other values are cast as by CAST. Throws InvalidInputError.
void cast_exactly(duckdb::ClientContext& context, duckdb::Vector& source, duckdb::Vector& result,
                  duckdb::idx_t count);

/// The same as an expression, once `register_exact_cast` has been called.
duckdb::unique_ptr<duckdb::Expression> exact_cast_of(duckdb::ClientContext& context,
                                                     duckdb::unique_ptr<duckdb::Expression> source,
                                                     const duckdb::LogicalType& target);

void register_exact_cast(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
