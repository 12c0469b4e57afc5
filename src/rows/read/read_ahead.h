// Reads the parts of a scan on the Runtime's threads, and hands out their batches in order.
#pragma once

#include <cstddef>
#include <memory>

#include "rows/read/readers.h"

namespace bergy::rows {

/// The batches of parts 0 to `count` - 1, in that order. From the first read on, the caller and
/// the current Runtime's helpers read parts ahead, as far as its memory allows. A part's failure is thrown
/// when its turn comes. Dropping the reader stops the helpers.
std::shared_ptr<arrow::RecordBatchReader> read_in_order(std::shared_ptr<arrow::Schema> schema, size_t count,
                                                        OpenPart open);

}  // namespace bergy::rows
