// Makes the key by which ORDER BY sorts variants.
#pragma once

#include <duckdb.hpp>

namespace bergy::sql {

/// What sorts variants by their values: booleans, numbers, dates and timestamps, strings, and then the rest
/// by their text. It needs `register_variant_order`.
duckdb::unique_ptr<duckdb::Expression> variant_sort_key(duckdb::ClientContext& context,
                                                        duckdb::unique_ptr<duckdb::Expression> variant);

void register_variant_order(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
