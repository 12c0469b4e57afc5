// Makes the keys by which variants are sorted, grouped and joined.
#pragma once

#include <duckdb.hpp>

#include <string_view>

namespace bergy::sql {

/// What sorts variants by their values: booleans, numbers, dates and timestamps, strings, and then the rest
/// by their text. It needs `register_variant_order`.
duckdb::unique_ptr<duckdb::Expression> variant_sort_key(duckdb::ClientContext& context,
                                                        duckdb::unique_ptr<duckdb::Expression> variant);

/// Whether it is a variant. Throws UnsupportedError, which names the `use`, if it only has one inside.
bool is_variant_key(const duckdb::Expression& key, std::string_view use);

/// Makes a variant into a key, whose bytes are the same for equal values.
void make_variant_key(duckdb::ClientContext& context, duckdb::unique_ptr<duckdb::Expression>& variant);
/// Whether that has been done, as the binder does in most clauses.
bool is_normalized_variant(const duckdb::Expression& variant);

void register_variant_order(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
