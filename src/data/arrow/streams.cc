// Carries rows across the public API as an ArrowArrayStream, keeping the types of errors.
#include "bergy/batch_stream.h"

#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include <cerrno>
#include <new>
#include <string>
#include <system_error>
#include <utility>

#include "base/formatted.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "bergy/arrow/types.h"
#include "bergy/error.h"
#include "data/arrow/extensions.h"

namespace bergy {
namespace {

/// The state of a stream of ours. Unlike Arrow's own export, it keeps the Status, and so the typed error.
struct Export {
  /// If the batches are canonical.
  std::optional<Schema> schema;
  std::shared_ptr<arrow::RecordBatchReader> batches;
  arrow::Status status;
};

Export& export_of(ArrowArrayStream* stream) { return *static_cast<Export*>(stream->private_data); }

int error_number(const arrow::Status& status) {
  if (status.ok()) return 0;
  if (status.IsOutOfMemory()) return ENOMEM;
  if (status.IsNotImplemented()) return ENOSYS;
  if (status.IsCancelled()) return ECANCELED;
  return status.IsIOError() ? EIO : EINVAL;
}

int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
  Export& state = export_of(stream);
  state.status = data::as_status([&] {
    data::check(arrow::ExportSchema(
        *(state.schema ? data::to_exported_schema(*state.schema) : state.batches->schema()), out));
  });
  return error_number(state.status);
}

int get_next(ArrowArrayStream* stream, ArrowArray* out) {
  Export& state = export_of(stream);
  *out = {};
  state.status = data::as_status([&] {
    if (const auto batch = data::next_batch(*state.batches))
      data::check(arrow::ExportRecordBatch(*batch, out));
  });
  return error_number(state.status);
}

const char* get_last_error(ArrowArrayStream* stream) {
  const arrow::Status& status = export_of(stream).status;
  return status.ok() ? nullptr : status.message().c_str();
}

void release(ArrowArrayStream* stream) {
  delete &export_of(stream);
  stream->release = nullptr;
}

BatchStream make_stream(std::optional<Schema> schema, std::shared_ptr<arrow::RecordBatchReader> batches) {
  ArrowArrayStream stream{get_schema, get_next, get_last_error, release,
                          new Export{std::move(schema), std::move(batches)}};
  return BatchStream(&stream);
}

void require_open(const ArrowArrayStream& stream) {
  if (stream.release == nullptr)
    throw InvalidInputError("the Arrow stream is empty, or was already consumed");
}

void check_result(ArrowArrayStream& stream, int result) {
  if (result == 0) return;
  if (stream.release == release) data::throw_status(export_of(&stream).status);
  if (result == ENOMEM) throw std::bad_alloc();
  const char* reason = stream.get_last_error(&stream);
  const std::string message = formatted("cannot read the Arrow stream: {}",
                                        reason != nullptr ? reason : std::generic_category().message(result));
  if (result == EINVAL) throw InvalidInputError(message);
  if (result == ECANCELED) throw CancelledError(message);
  throw IoError(message);
}

}  // namespace

BatchStream::BatchStream(ArrowArrayStream* stream) {
  if (stream != nullptr) stream_ = std::exchange(*stream, {});
}

BatchStream::BatchStream(BatchStream&& other) noexcept : stream_(std::exchange(other.stream_, {})) {}

BatchStream& BatchStream::operator=(BatchStream&& other) noexcept {
  BatchStream taken(std::move(other));
  std::swap(stream_, taken.stream_);
  return *this;
}

BatchStream::~BatchStream() {
  if (stream_.release != nullptr) stream_.release(&stream_);
}

void BatchStream::read_schema(ArrowSchema* out) {
  require_open(stream_);
  check_result(stream_, stream_.get_schema(&stream_, out));
}

bool BatchStream::read_next(ArrowArray* out) {
  require_open(stream_);
  check_result(stream_, stream_.get_next(&stream_, out));
  return out->release != nullptr;
}

namespace data {

BatchStream to_batch_stream(const Schema& schema, std::shared_ptr<arrow::RecordBatchReader> batches) {
  return make_stream(schema, std::move(batches));
}

BatchStream to_batch_stream(std::shared_ptr<arrow::RecordBatchReader> batches) {
  return make_stream(std::nullopt, std::move(batches));
}

BatchStream to_batch_stream(std::shared_ptr<arrow::RecordBatch> batch) {
  return to_batch_stream(unwrap(arrow::RecordBatchReader::Make({std::move(batch)})));
}

CanonicalRows to_canonical(BatchStream stream) {
  if (stream.get()->release != release || !export_of(stream.get()).schema)
    throw InvalidInputError("the stream is not one of a table's rows");
  Export& ours = export_of(stream.get());
  return {std::move(*ours.schema), std::move(ours.batches)};
}

std::shared_ptr<arrow::RecordBatchReader> to_reader(BatchStream stream) {
  // One of ours that marks no column need not cross the C interface.
  if (stream.get()->release == release && !export_of(stream.get()).schema)
    return export_of(stream.get()).batches;
  ArrowSchema exported;
  stream.read_schema(&exported);
  const auto schema = data::import_schema(&exported);
  return data::make_batch_reader(schema, [schema, source = std::make_shared<BatchStream>(std::move(stream))] {
    ArrowArray array;
    return source->read_next(&array) ? data::unwrap(arrow::ImportRecordBatch(&array, schema)) : nullptr;
  });
}

}  // namespace data
}  // namespace bergy
