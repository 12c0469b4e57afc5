// Adapts bergy's files and sources of batches to Arrow's interfaces.
#pragma once

#include <arrow/io/type_fwd.h>
#include <arrow/type_fwd.h>

#include <functional>
#include <memory>

#include "bergy/arrow/types.h"
#include "bergy/storage/file_io.h"

namespace bergy::data {

/// For Arrow's readers. `ReadAt` may be called from any number of threads.
std::shared_ptr<arrow::io::RandomAccessFile> as_arrow_file(std::shared_ptr<InputFile> file);

/// A reader that calls `next` until that gives null. What `next` throws comes out of `next_batch` again.
std::shared_ptr<arrow::RecordBatchReader> make_batch_reader(std::shared_ptr<arrow::Schema> schema,
                                                            std::function<BatchPtr()> next);

/// Null at the end.
BatchPtr next_batch(arrow::RecordBatchReader& reader);

}  // namespace bergy::data
