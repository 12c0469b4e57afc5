#include "data/write/columns.h"

#include <arrow/compute/api.h>
#include <arrow/util/byte_size.h>

#include "bergy/arrow/status.h"

namespace bergy::data {

ArrayPtr take(const ArrayPtr& values, std::span<const int32_t> indices) {
  const arrow::Int32Array rows(static_cast<int64_t>(indices.size()),
                               arrow::Buffer::Wrap(indices.data(), indices.size()));
  const auto options = arrow::compute::TakeOptions::NoBoundsCheck();
  return unwrap(arrow::compute::CallFunction("array_take", {values, rows.data()}, &options)).make_array();
}

BatchPtr take(const arrow::RecordBatch& batch, std::span<const int32_t> indices) {
  std::vector<ArrayPtr> columns;
  for (const ArrayPtr& column : batch.columns()) columns.push_back(take(column, indices));
  return arrow::RecordBatch::Make(batch.schema(), static_cast<int64_t>(indices.size()), std::move(columns));
}

BatchPtr concatenate(const std::vector<BatchPtr>& batches) {
  return batches.size() == 1 ? batches.front() : unwrap(arrow::ConcatenateRecordBatches(batches));
}

int64_t bytes_of(const arrow::RecordBatch& batch) {
  int64_t bytes = 0;
  for (const auto& column : batch.column_data()) {
    // Arrow cannot measure a slice of every layout.
    const auto referenced = arrow::util::ReferencedBufferSize(*column);
    bytes += referenced.ok() ? *referenced : arrow::util::TotalBufferSize(*column);
  }
  return bytes;
}

ArrayPtr struct_field(const arrow::Array& parent, int index) {
  const auto& structs = static_cast<const arrow::StructArray&>(parent);
  const ArrayPtr& field = structs.field(index);
  if (parent.null_count() == 0 || field->type_id() == arrow::Type::NA) return field;
  return unwrap(structs.GetFlattenedField(index));
}

const std::vector<Field>& variant_parts() {
  static const std::vector<Field> parts = {{.name = "metadata", .type = types::binary(), .required = true},
                                           {.name = "value", .type = types::binary(), .required = true}};
  return parts;
}

}  // namespace bergy::data
