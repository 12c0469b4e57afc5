#include "data/read/parquet/parquet_strings.h"

#include <arrow/api.h>
#include <parquet/exception.h>

#include <algorithm>
#include <cstring>

#include "bergy/arrow/status.h"
#include "bergy/error.h"

namespace bergy::data {
namespace {

constexpr int64_t kStepRows = 1024;
constexpr int64_t kEnoughBytes = 256 << 20;

class StringArrayBuilder {
 public:
  StringArrayBuilder(int64_t rows, int64_t expected_bytes) {
    check(validity_.Reserve(rows));
    check(offsets_.Reserve(rows + 1));
    check(bytes_.Reserve(expected_bytes));
    offsets_.UnsafeAppend(0);
  }

  int64_t rows() const { return validity_.length(); }
  int64_t bytes() const { return bytes_.length(); }

  /// `size` is that of all the values.
  void append(std::span<const parquet::ByteArray> values, std::span<const int16_t> levels, int64_t size) {
    if (bytes() + size > INT32_MAX) throw UnsupportedError("it has a string of more than 1.75 GiB");
    check(bytes_.Reserve(size));
    uint8_t* const start = bytes_.mutable_data();
    int32_t* const ends = offsets_.mutable_data() + offsets_.length();
    auto end = static_cast<int32_t>(bytes());
    const bool has_nulls = values.size() < levels.size();
    if (!has_nulls) validity_.UnsafeAppend(std::ssize(levels), true);
    auto value = values.begin();
    for (size_t row = 0; row < levels.size(); ++row) {
      const bool is_valid = levels[row] > 0;
      if (has_nulls) validity_.UnsafeAppend(is_valid);
      if (is_valid) {
        if (value->len > 0) std::memcpy(start + end, value->ptr, value->len);
        end += static_cast<int32_t>((value++)->len);
      }
      ends[row] = end;
    }
    bytes_.UnsafeAdvance(end - bytes());
    offsets_.bytes_builder()->UnsafeAdvance(std::ssize(levels) * int64_t{sizeof(int32_t)});
  }

  ArrayPtr finish(std::shared_ptr<arrow::DataType> type) {
    const int64_t length = rows();
    const int64_t nulls = validity_.false_count();
    return arrow::MakeArray(
        arrow::ArrayData::Make(std::move(type), length,
                               {nulls > 0 ? unwrap(validity_.Finish()) : nullptr,
                                unwrap(offsets_.Finish(false)), unwrap(bytes_.Finish(false))},
                               nulls));
  }

 private:
  arrow::TypedBufferBuilder<bool> validity_;
  arrow::TypedBufferBuilder<int32_t> offsets_;
  arrow::BufferBuilder bytes_;
};

}  // namespace

ParquetStrings::ParquetStrings(const std::shared_ptr<parquet::ColumnReader>& column,
                               std::shared_ptr<arrow::DataType> type)
    : column_(std::static_pointer_cast<parquet::ByteArrayReader>(column)), type_(std::move(type)) {}

ArrayPtr ParquetStrings::read(int64_t rows) {
  StringArrayBuilder strings(rows, last_bytes_ + (last_bytes_ / 16));
  while (strings.rows() < rows && strings.bytes() < kEnoughBytes &&
         (!levels_.empty() || decode(rows - strings.rows()))) {
    int64_t size = 0;
    for (const parquet::ByteArray& value : values_) size += value.len;
    size_t row_count = levels_.size();
    size_t value_count = values_.size();
    if (size > kEnoughBytes || strings.rows() + std::ssize(levels_) > rows) {
      row_count = 1;
      value_count = levels_[0] > 0 ? 1 : 0;
      size = value_count > 0 ? values_[0].len : 0;
    }
    strings.append(values_.first(value_count), levels_.first(row_count), size);
    levels_ = levels_.subspan(row_count);
    values_ = values_.subspan(value_count);
  }
  last_bytes_ = strings.bytes();
  return strings.finish(type_);
}

bool ParquetStrings::decode(int64_t most_rows) {
  // A required column has no levels, and leaves these as they are.
  level_buffer_.resize(std::min(kStepRows, most_rows), 1);
  value_buffer_.resize(level_buffer_.size());
  try {
    if (!column_->HasNext()) return false;
    int64_t value_count = 0;
    const int64_t row_count = column_->ReadBatch(std::ssize(level_buffer_), level_buffer_.data(), nullptr,
                                                 value_buffer_.data(), &value_count);
    levels_ = std::span(level_buffer_).first(row_count);
    values_ = std::span(value_buffer_).first(value_count);
  } catch (const parquet::ParquetStatusException& error) {
    if (carries_exception(error.status())) check(error.status());
    throw CorruptFileError(error.what());
  } catch (const parquet::ParquetException& error) {
    throw CorruptFileError(error.what());
  }
  if (std::ranges::count_if(levels_, [](int16_t level) { return level > 0; }) != std::ssize(values_))
    throw CorruptFileError("a page has fewer values than its levels say");
  return !levels_.empty();
}

}  // namespace bergy::data
