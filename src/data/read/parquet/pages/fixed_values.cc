#include "data/read/parquet/pages/fixed_values.h"

#include <arrow/api.h>
#include <parquet/encoding.h>
#include <parquet/schema.h>

#include <array>
#include <optional>
#include <vector>

#include "bergy/value.h"
#include "data/arrow/compact.h"
#include "data/arrow/row_mask.h"
#include "data/read/parquet/pages/delta_decoder.h"
#include "data/read/parquet/pages/value_buffers.h"

namespace bergy::data {
namespace {

/// From Parquet's big-endian bytes.
template <typename Number>
std::shared_ptr<arrow::Buffer> decimals_from_bytes(const uint8_t* bytes, int64_t width, int64_t count) {
  GrowingBuffer numbers;
  for (Number& number : numbers.extend<Number>(count)) {
    number = static_cast<int8_t>(*bytes++);  // NOLINT(bugprone-signed-char-misuse): it carries the sign.
    for (int64_t byte = 1; byte < width; ++byte) number = (number * 256) + *bytes++;
  }
  return numbers.finish();
}

/// Parquet stores them in 32 bits.
template <typename Number>
std::shared_ptr<arrow::Buffer> small_integers(const uint8_t* bytes, int64_t count) {
  GrowingBuffer numbers;
  std::transform(reinterpret_cast<const int32_t*>(bytes), reinterpret_cast<const int32_t*>(bytes) + count,
                 numbers.extend<Number>(count).begin(),
                 [](int32_t wide) { return static_cast<Number>(wide); });
  return numbers.finish();
}

template <typename Physical>
class FixedValues final : public LeafValues {
  using Stored = Physical::c_type;
  static constexpr bool kIsBoolean = std::is_same_v<Physical, parquet::BooleanType>;
  static constexpr bool kIsInteger = std::is_integral_v<Stored> && !kIsBoolean;
  static constexpr bool kIsBytes = std::is_same_v<Physical, parquet::FLBAType>;

 public:
  FixedValues(const parquet::ColumnDescriptor& column, std::shared_ptr<arrow::DataType> type)
      : column_(column), width_(kIsBytes ? column.type_length() : sizeof(Stored)), type_(std::move(type)) {
    if (!arrow::is_decimal(type_->id())) return;
    const int precision = column.type_precision();
    if (width_ <= 8) type_ = arrow::decimal64(precision, column.type_scale());
    if (width_ == 4 && !kIsBytes) type_ = arrow::decimal32(precision, column.type_scale());
  }

  void set_dictionary(std::span<const uint8_t> bytes, int64_t count) override {
    if (kIsBoolean) throw CorruptFileError("a boolean column has a dictionary");
    if (count * width_ > std::ssize(bytes)) throw_values_missing();
    dictionary_.assign(bytes.begin(), bytes.begin() + (count * width_));
    indices_.set_entries(count);
  }

  void start_page(parquet::Encoding::type encoding, std::span<const uint8_t> bytes, int count) override {
    has_indices_ = uses_dictionary(encoding);
    decoder_.reset();
    differences_.reset();
    if (has_indices_) return indices_.start_page(bytes);
    plain_ = bytes;
    if (bytes.empty() || (encoding == parquet::Encoding::PLAIN && !kIsBoolean)) return;
    if (kIsInteger && encoding == parquet::Encoding::DELTA_BINARY_PACKED)
      return void(differences_.emplace(bytes));
    decoder_ = parquet::MakeTypedDecoder<Physical>(encoding, &column_);
    decoder_->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
  }

  void start_batch(int64_t expected_values, int64_t /*most_bytes*/) override {
    values_.reserve(expected_values * width_);
    values_.resize(0);
  }

  void append(int64_t count) override {
    if (is_plain()) {
      const std::span<const uint8_t> bytes = take_plain(count);
      std::ranges::copy(bytes, values_.extend(std::ssize(bytes)).begin());
      return;
    }
    for (int64_t step = 0; count > 0; count -= step) {
      step = std::min(count, kValuesAtOnce);
      uint8_t* const out = values_.extend(step * width_).data();
      if (has_indices_) {
        std::array<uint32_t, kValuesAtOnce> indices;
        indices_.read(std::span(indices).first(step));
        gather_values(dictionary_.data(), width_, std::span(indices).first(step), out);
      } else if constexpr (kIsBytes) {
        std::array<Stored, kValuesAtOnce> decoded;
        decode(decoded.data(), step);
        for (int64_t i = 0; i < step; ++i) std::copy_n(decoded[i].ptr, width_, out + (i * width_));
      } else {
        decode(reinterpret_cast<Stored*>(out), step);
      }
    }
  }

  void skip(int64_t count) override {
    if (has_indices_) return indices_.skip(count);
    if (is_plain()) return void(take_plain(count));
    std::array<Stored, kValuesAtOnce> unwanted;
    for (; count > 0; count -= kValuesAtOnce) decode(unwanted.data(), std::min(count, kValuesAtOnce));
  }

  std::shared_ptr<arrow::ArrayData> finish(std::span<const uint8_t> is_present) override {
    if (!is_present.empty()) spread(is_present);
    const int64_t length = values_.size() / width_;
    const uint8_t* const bytes = values_.data();
    std::shared_ptr<arrow::Buffer> values;
    if (kIsBoolean) {
      values = RowMask::where(length, [bytes](int64_t row) { return bytes[row]; }).to_bitmap();
    } else if (kIsBytes && arrow::is_decimal(type_->id())) {
      values = width_ <= 8 ? decimals_from_bytes<int64_t>(bytes, width_, length)
                           : decimals_from_bytes<Int128>(bytes, width_, length);
    } else if (kIsInteger && type_->byte_width() < width_) {
      values = type_->byte_width() == 1 ? small_integers<int8_t>(bytes, length)
                                        : small_integers<int16_t>(bytes, length);
    } else {
      values = values_.finish();
    }
    return arrow::ArrayData::Make(type_, length, {nullptr, std::move(values)}, 0);
  }

 private:
  std::span<const uint8_t> take_plain(int64_t count) {
    if (count * width_ > std::ssize(plain_)) throw_values_missing();
    return std::exchange(plain_, plain_.subspan(count * width_)).first(count * width_);
  }

  bool is_plain() const { return !has_indices_ && !differences_ && !decoder_; }

  void decode(Stored* out, int64_t count) {
    if constexpr (kIsInteger) {
      if (differences_) return differences_->read(std::span(out, count));
    }
    if (decoder_->Decode(out, static_cast<int>(count)) != count) throw_values_missing();
  }

  void spread(std::span<const uint8_t> is_present) {
    if (width_ == 1) return values_.spread(is_present, uint8_t{0});
    if (width_ == 4) return values_.spread(is_present, uint32_t{0});
    if (width_ == 8) return values_.spread(is_present, uint64_t{0});
    int64_t unmoved = values_.size() / width_;
    values_.resize(std::ssize(is_present) * width_);
    for (int64_t slot = std::ssize(is_present) - 1; slot >= unmoved; --slot) {
      uint8_t* const out = values_.data() + (slot * width_);
      if (is_present[slot] == 1) {
        std::memmove(out, values_.data() + (--unmoved * width_), width_);
      } else {
        std::memset(out, 0, width_);
      }
    }
  }

  const parquet::ColumnDescriptor& column_;
  int64_t width_;
  std::shared_ptr<arrow::DataType> type_;
  std::vector<uint8_t> dictionary_;
  GrowingBuffer values_;

  // The page is read through one of these four.
  bool has_indices_ = false;
  DictionaryIndices indices_;
  std::optional<DeltaDecoder> differences_;
  std::unique_ptr<parquet::TypedDecoder<Physical>> decoder_;
  std::span<const uint8_t> plain_;
};

}  // namespace

std::unique_ptr<LeafValues> make_fixed_values(const parquet::ColumnDescriptor& column,
                                              const std::shared_ptr<arrow::DataType>& type) {
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN: return std::make_unique<FixedValues<parquet::BooleanType>>(column, type);
    case parquet::Type::INT32: return std::make_unique<FixedValues<parquet::Int32Type>>(column, type);
    case parquet::Type::INT64: return std::make_unique<FixedValues<parquet::Int64Type>>(column, type);
    case parquet::Type::FLOAT: return std::make_unique<FixedValues<parquet::FloatType>>(column, type);
    case parquet::Type::DOUBLE: return std::make_unique<FixedValues<parquet::DoubleType>>(column, type);
    default: return std::make_unique<FixedValues<parquet::FLBAType>>(column, type);
  }
}

}  // namespace bergy::data
