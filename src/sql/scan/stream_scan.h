// Lets DuckDB scan any stream of batches, such as a metadata table or a changelog.
#pragma once

#include <arrow/record_batch.h>
#include <duckdb/function/table_function.hpp>

#include <functional>
#include <memory>

#include "bergy/types.h"

namespace bergy::sql {

/// Opens a stream of canonical batches. It is called each time that the query runs.
using StreamOpener = std::function<std::shared_ptr<arrow::RecordBatchReader>()>;

/// A scan of any stream of the library's, such as a metadata table or a changelog. For GetScanFunction;
/// a table function of your own can be a copy of the result with its `bind` calling this again.
duckdb::TableFunction make_stream_scan(Schema schema, StreamOpener open,
                                       duckdb::unique_ptr<duckdb::FunctionData>& bind_data);

/// What such a scan reads; null for the bind data of any other function.
const Schema* stream_schema(const duckdb::FunctionData* bind_data);

}  // namespace bergy::sql
