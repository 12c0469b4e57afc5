// Chains, delays, extends and limits streams of Arrow batches.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/types.h"

/// Ways to put readers together.
namespace bergy::rows {

using OpenPart = std::function<std::shared_ptr<arrow::RecordBatchReader>(size_t index)>;

/// The batches of parts 0 to `count` - 1. Each is opened when the one before it ends, by the thread that
/// pulls.
std::shared_ptr<arrow::RecordBatchReader> read_in_turn(std::shared_ptr<arrow::Schema> schema, size_t count,
                                                       OpenPart open);

/// Calls `open` at the first read.
std::shared_ptr<arrow::RecordBatchReader> read_lazily(
    std::shared_ptr<arrow::Schema> schema, std::function<std::shared_ptr<arrow::RecordBatchReader>()> open);

/// Those that are not empty.
std::shared_ptr<arrow::RecordBatchReader> read_batches(std::shared_ptr<arrow::Schema> schema,
                                                       std::vector<data::BatchPtr> batches);

/// Adds a column for each field, with its value in every row.
std::shared_ptr<arrow::RecordBatchReader> with_constants(std::shared_ptr<arrow::RecordBatchReader> rows,
                                                         std::vector<Field> fields,
                                                         std::vector<Value> values);

/// Drops `rows` as soon as it has given that many.
std::shared_ptr<arrow::RecordBatchReader> with_limit(std::shared_ptr<arrow::RecordBatchReader> rows,
                                                     int64_t limit);

}  // namespace bergy::rows
