// Gives DuckDB a file system for buckets, built on FileIO.
#pragma once

#include <duckdb.hpp>

#include "sql/files/bucket_files.h"

namespace bergy::sql {

/// Lets `read_csv`, `glob`, `COPY ... TO` and the like reach objects through bergy's own storage.
/// `files` must outlive the database, whose only connection `context` is.
void add_bucket_file_system(duckdb::ClientContext& context, BucketFiles& files);

}  // namespace bergy::sql
