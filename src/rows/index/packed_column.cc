#include "rows/index/packed_column.h"

#include <arrow/array/concatenate.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

#include "bergy/arrow/status.h"
#include "data/write/columns.h"

namespace bergy::rows {

static_assert(std::endian::native == std::endian::little, "an offset is the first bytes of a number");

int PackedColumn::integer_bytes() const {
  return arrow::is_integer(type_->id()) || arrow::is_temporal(type_->id()) ? type_->byte_width() : 0;
}

template <typename Integer>
void PackedColumn::pack(const arrow::Array& values, Chunk& chunk) {
  const auto* numbers = values.data()->GetValues<Integer>(1);
  const auto stray = [numbers](int64_t row) { return static_cast<uint64_t>(numbers[row]) - row; };
  const data::Validity valid(values);
  const int64_t length = values.length();
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  if (values.null_count() > 0) chunk.is_null.resize(length);
  for (int64_t row = 0; row < length; ++row) {
    if (!valid(row)) {
      chunk.is_null[row] = true;
      continue;
    }
    least = std::min(least, static_cast<int64_t>(stray(row)));
    greatest = std::max(greatest, static_cast<int64_t>(stray(row)));
  }
  if (least > greatest) return;
  const auto base = static_cast<uint64_t>(least);
  const size_t width = (std::bit_width(static_cast<uint64_t>(greatest) - base) + CHAR_BIT - 1) / CHAR_BIT;
  chunk.base = base;
  chunk.width = width;
  // Each offset is written whole, and the next one over its zeros.
  chunk.offsets.resize((length * width) + sizeof(uint64_t));
  char* out = chunk.offsets.data();
  for (int64_t row = 0; width > 0 && row < length; ++row, out += width) {
    const uint64_t offset = stray(row) - base;
    std::memcpy(out, &offset, sizeof offset);
  }
}

void PackedColumn::append(const data::ArrayPtr& values) {
  type_ = values->type();
  Chunk& chunk = chunks_.emplace_back();
  chunk.first_row = std::exchange(length_, length_ + values->length());
  if (integer_bytes() == sizeof(int32_t)) {
    pack<int32_t>(*values, chunk);
  } else if (integer_bytes() == sizeof(int64_t)) {
    pack<int64_t>(*values, chunk);
  } else {
    // A reader's array may be a slice of far larger buffers.
    chunk.values = data::unwrap(arrow::Concatenate({values}));
    bytes_ += arrow::util::TotalBufferSize(*chunk.values);
  }
  bytes_ += static_cast<int64_t>(sizeof chunk + chunk.offsets.size() + (chunk.is_null.size() / CHAR_BIT));
}

template <typename Visitor>
void PackedColumn::visit_rows(std::span<const uint32_t> rows, const Visitor& visit) const {
  auto chunk = chunks_.begin();
  for (const int64_t row : rows) {
    while (chunk + 1 != chunks_.end() && chunk[1].first_row <= row) ++chunk;
    visit(*chunk, row - chunk->first_row);
  }
}

template <typename Builder>
data::ArrayPtr PackedColumn::take_integers(std::span<const uint32_t> rows) const {
  Builder builder;
  data::check(builder.Reserve(std::ssize(rows)));
  visit_rows(rows, [&](const Chunk& chunk, int64_t row) {
    if (!chunk.is_null.empty() && chunk.is_null[row]) return builder.UnsafeAppendNull();
    uint64_t offset = 0;
    std::memcpy(&offset, chunk.offsets.data() + (row * chunk.width), chunk.width);
    builder.UnsafeAppend(static_cast<Builder::value_type>(chunk.base + row + offset));
  });
  return data::relabel(data::unwrap(builder.Finish()), type_);
}

data::ArrayPtr PackedColumn::take(std::span<const uint32_t> rows) const {
  if (integer_bytes() == sizeof(int32_t)) return take_integers<arrow::Int32Builder>(rows);
  if (integer_bytes() == sizeof(int64_t)) return take_integers<arrow::Int64Builder>(rows);
  const std::unique_ptr<arrow::ArrayBuilder> builder = data::unwrap(arrow::MakeBuilder(type_));
  const Chunk* current = nullptr;
  arrow::ArraySpan values;
  visit_rows(rows, [&](const Chunk& chunk, int64_t row) {
    if (std::exchange(current, &chunk) != &chunk) values.SetMembers(*chunk.values->data());
    data::check(builder->AppendArraySlice(values, row, 1));
  });
  return data::unwrap(builder->Finish());
}

}  // namespace bergy::rows
