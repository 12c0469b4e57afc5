// Moves single values into and out of Arrow arrays, and finds a field's column in a batch.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy::data {

/// Arrays and builders here are of the canonical type of `type`. A variant's Value is [metadata, value].
Value value_at(const arrow::Array& array, int64_t row, const Type& type);
/// A field that a struct's value leaves out takes its initial default.
void append_value(arrow::ArrayBuilder& builder, const Value& value, const Type& type);

ArrayPtr array_of(std::span<const Value> values, const Type& type);
ArrayPtr constant_array(const Value& value, const Type& type, int64_t length);
/// Each row has a value for each column of the schema.
BatchPtr batch_of(const Schema& schema, std::span<const std::vector<Value>> rows);

/// What the rows take in memory; of a slice, only its own part.
int64_t bytes_of(const arrow::RecordBatch& batch);

/// The rows at these indices, which must be in range.
BatchPtr take(const arrow::RecordBatch& batch, std::span<const int32_t> indices);
/// At least one batch.
BatchPtr concatenate(const std::vector<BatchPtr>& batches);

/// The same buffers as another type, which must have the same layout.
ArrayPtr relabel(const ArrayPtr& array, const std::shared_ptr<arrow::DataType>& type);

/// The values of a column, or of a field of structs, which are NULL wherever a struct above is.
/// The batch's first columns are those of `schema`, which has the field.
ArrayPtr column_of(const arrow::RecordBatch& batch, const Schema& schema, int32_t field_id);

}  // namespace bergy::data
