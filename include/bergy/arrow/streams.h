// Converts between Arrow's batch readers and the public BatchStream.
#pragma once

#include <memory>

#include "bergy/batch_stream.h"
#include "bergy/types.h"

namespace arrow {
class RecordBatch;
class RecordBatchReader;
class Schema;
}  // namespace arrow

namespace bergy::data {

/// Hands out canonical batches of `schema`, with uuid, variant and geospatial columns marked as such.
BatchStream to_batch_stream(const Schema& schema, std::shared_ptr<arrow::RecordBatchReader> batches);
/// Hands out any batches as they are.
BatchStream to_batch_stream(std::shared_ptr<arrow::RecordBatchReader> batches);
BatchStream to_batch_stream(std::shared_ptr<arrow::RecordBatch> batch);

/// Anyone's stream. If bergy made it, data::check on a failed read throws the original error.
std::shared_ptr<arrow::RecordBatchReader> to_reader(BatchStream stream);

struct CanonicalRows {
  Schema schema;
  std::shared_ptr<arrow::RecordBatchReader> batches;
};
/// The canonical batches of a stream that a scan, a changelog or a metadata table gave, with no copy and no
/// extension types. Throws InvalidInputError for any other stream.
CanonicalRows to_canonical(BatchStream stream);

/// Takes over and imports anyone's schema. Arrow's own import forgets the extension type of a dictionary's
/// values, so those are checked here.
std::shared_ptr<arrow::Schema> import_schema(ArrowSchema* schema);

}  // namespace bergy::data
