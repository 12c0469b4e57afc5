// Converts between Arrow's batch readers and the public BatchStream.
#pragma once

#include <memory>

#include "bergy/batch_stream.h"
#include "bergy/types.h"

namespace arrow {
class RecordBatchReader;
}

namespace bergy::data {

/// Hands out canonical batches of `schema`, with uuid, variant and geospatial columns marked as such.
BatchStream to_batch_stream(const Schema& schema, std::shared_ptr<arrow::RecordBatchReader> batches);
/// Hands out any batches as they are.
BatchStream to_batch_stream(std::shared_ptr<arrow::RecordBatchReader> batches);

/// Anyone's stream. If bergy made it, data::check on a failed read throws the original error.
std::shared_ptr<arrow::RecordBatchReader> to_reader(BatchStream stream);

}  // namespace bergy::data
