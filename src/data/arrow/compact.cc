#include "data/arrow/compact.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>

#include "base/vectorized.h"
#include "bergy/arrow/status.h"
#include "bergy/value.h"
#include "data/arrow/row_mask.h"

namespace bergy::data {
namespace {

using BufferPtr = std::shared_ptr<arrow::Buffer>;

BufferPtr allocate(int64_t bytes) { return unwrap(arrow::AllocateBuffer(bytes)); }

template <size_t kWidth>
void gather_of_width(const uint8_t* values, std::span<const uint32_t> rows, uint8_t* out) {
  for (const uint32_t row : rows) {
    std::memcpy(out, values + (row * kWidth), kWidth);
    out += kWidth;
  }
}

/// The offsets and the bytes.
arrow::BufferVector gather_strings(const arrow::ArrayData& strings, std::span<const uint32_t> rows) {
  const auto* starts = strings.GetValues<int32_t>(1);
  const BufferPtr offsets = allocate(4 * (std::ssize(rows) + 1));
  auto* ends = offsets->mutable_data_as<int32_t>();
  int32_t size = *ends++ = 0;
  for (const uint32_t row : rows) *ends++ = size += starts[row + 1] - starts[row];

  const BufferPtr bytes = allocate(size + kCopyStep);
  const uint8_t* const from = strings.GetValues<uint8_t>(2, 0);
  const uint8_t* const readable_end = from + (from != nullptr ? strings.buffers[2]->capacity() : 0);
  uint8_t* to = bytes->mutable_data();
  for (const uint32_t row : rows) {
    const int32_t length = starts[row + 1] - starts[row];
    copy_short_bytes(from + starts[row], readable_end, length, to);
    to += length;
  }
  return {nullptr, offsets, arrow::SliceBuffer(bytes, 0, size)};
}

/// For an array that begins at the first of them.
BufferPtr validity_of(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  RowMask valid(array.length(), true);
  valid.intersect(array.null_bitmap_data(), array.offset());
  return valid.to_bitmap();
}

template <typename Narrow>
BufferPtr widen_decimals(const arrow::ArrayData& decimals) {
  BufferPtr wide = allocate(decimals.length * int64_t{sizeof(Int128)});
  std::copy_n(decimals.GetValues<Narrow>(1), decimals.length, wide->mutable_data_as<Int128>());
  return wide;
}

}  // namespace

void gather_values(const uint8_t* values, int64_t width, std::span<const uint32_t> rows, uint8_t* out) {
  if (width == 4) return gather_of_width<4>(values, rows, out);
  if (width == 8) return gather_of_width<8>(values, rows, out);
  if (width == 16) return gather_of_width<16>(values, rows, out);
  for (const uint32_t row : rows) out = std::copy_n(values + (row * width), width, out);
}

std::shared_ptr<arrow::DataType> expanded_type(const arrow::DataType& type) {
  if (type.id() == arrow::Type::DICTIONARY)
    return static_cast<const arrow::DictionaryType&>(type).value_type();
  if (type.id() != arrow::Type::DECIMAL32 && type.id() != arrow::Type::DECIMAL64) return nullptr;
  const auto& decimal = static_cast<const arrow::DecimalType&>(type);
  return arrow::decimal128(decimal.precision(), decimal.scale());
}

ArrayPtr expand(const ArrayPtr& array) {
  const auto type = expanded_type(*array->type());
  if (!type) return array;
  const arrow::ArrayData& data = *array->data();
  arrow::BufferVector buffers(2);
  if (array->type_id() == arrow::Type::DICTIONARY) {
    buffers =
        gather_strings(*data.dictionary, {data.GetValues<uint32_t>(1), static_cast<size_t>(data.length)});
  } else {
    buffers[1] = array->type_id() == arrow::Type::DECIMAL32 ? widen_decimals<int32_t>(data)
                                                            : widen_decimals<int64_t>(data);
  }
  buffers[0] = validity_of(*array);
  return arrow::MakeArray(arrow::ArrayData::Make(type, data.length, std::move(buffers), array->null_count()));
}

ArrayPtr repeat_first(const ArrayPtr& array, int64_t length) {
  const auto data =
      arrow::ArrayData::Make(arrow::run_end_encoded(arrow::int64(), array->type()), length, {nullptr}, 0);
  const auto end = arrow::Buffer::FromVector(std::vector{length});
  data->child_data = {arrow::ArrayData::Make(arrow::int64(), 1, {nullptr, end}, 0),
                      array->data()->Slice(0, 1)};
  return arrow::MakeArray(data);
}

ArrayPtr take_rows(const ArrayPtr& array, std::span<const uint32_t> rows) {
  const arrow::ArrayData& data = *array->data();
  const int64_t count = std::ssize(rows);
  const int64_t width = data.type->byte_width();  // Of a dictionary, that of its indices.
  arrow::BufferVector buffers(2);
  if (arrow::is_binary_like(array->type_id())) {
    buffers = gather_strings(data, rows);
  } else if (width > 0) {
    buffers[1] = allocate(count * width);
    gather_values(data.GetValues<uint8_t>(1, data.offset * width), width, rows, buffers[1]->mutable_data());
  } else {
    const arrow::UInt32Array indices(count, arrow::Buffer::Wrap(rows.data(), count));
    return unwrap(arrow::compute::Take(*array, indices, arrow::compute::TakeOptions::NoBoundsCheck()));
  }
  int64_t nulls = 0;
  if (array->null_count() > 0) {
    const RowMask valid =
        RowMask::where(count, [rows, bits = array->null_bitmap_data(), offset = data.offset](int64_t row) {
          return arrow::bit_util::GetBit(bits, offset + rows[row]);
        });
    nulls = count - valid.count();
    buffers[0] = valid.to_bitmap();
  }
  const auto taken = arrow::ArrayData::Make(data.type, count, std::move(buffers), nulls);
  taken->dictionary = data.dictionary;
  return arrow::MakeArray(taken);
}

}  // namespace bergy::data
