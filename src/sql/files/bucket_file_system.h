// Gives DuckDB a file system for buckets, built on FileIO.
#pragma once

#include <duckdb.hpp>

#include <atomic>

namespace bergy::sql {

/// Lets `read_csv`, `glob`, `COPY ... TO` and the like reach objects through their session's storage.
/// What the database opens for itself goes through that of `owner`, and is refused while that is null.
void add_bucket_file_system(duckdb::DatabaseInstance& database,
                            const std::atomic<duckdb::ClientContext*>& owner);

}  // namespace bergy::sql
