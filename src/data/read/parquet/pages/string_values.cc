#include "data/read/parquet/pages/string_values.h"

#include <arrow/api.h>
#include <parquet/encoding.h>

#include <array>

#include "data/arrow/compact.h"
#include "data/read/file_reader.h"
#include "data/read/parquet/pages/value_buffers.h"

namespace bergy::data {
namespace {

/// Takes the next value from a plain page, where each follows its length.
inline std::span<const uint8_t> take_plain_string(std::span<const uint8_t>& page) {
  if (page.size() < 4) throw_values_missing();
  const size_t size = load_unaligned<uint32_t>(page.data());
  if (size > page.size() - 4) throw_values_missing();
  return std::exchange(page, page.subspan(4 + size)).subspan(4, size);
}

class StringsBuilder {
 public:
  void start(int64_t expected_values, int64_t expected_bytes, int64_t most_bytes) {
    most_bytes_ = most_bytes;
    offsets_.reserve(4 * (expected_values + 1));
    offsets_.resize(4);
    *offsets_.data<int32_t>() = 0;
    bytes_.reserve(std::min(expected_bytes, most_bytes) + kCopyStep);
    bytes_.resize(0);
  }

  /// `next` gives each value in turn. Bytes may be read up to `readable_end`, or if it is null, no further
  /// than the value.
  template <typename Next>
  void append(int64_t count, const uint8_t* readable_end, Next next) {
    int64_t size = bytes_.size();
    int64_t room = 0;
    uint8_t* out = bytes_.data();
    for (int32_t& end : offsets_.extend<int32_t>(count)) {
      const std::span<const uint8_t> value = next();
      const int64_t length = std::ssize(value);
      if (size + length > room) [[unlikely]] {
        if (size + length > most_bytes_) throw BatchTooLarge();
        bytes_.reserve(size + length + kCopyStep);
        room = std::min(bytes_.capacity() - kCopyStep, most_bytes_);
        out = bytes_.data();
      }
      copy_short_bytes(value.data(), readable_end != nullptr ? readable_end : value.data(), length,
                       out + size);
      end = static_cast<int32_t>(size += length);
    }
    bytes_.resize(size);
  }

  void append_plain(int64_t count, std::span<const uint8_t>& page) {
    std::span<const uint8_t> rest = page;  // A copy, which can stay in registers.
    append(count, page.data() + page.size(), [&rest] { return take_plain_string(rest); });
    page = rest;
  }

  int64_t values() const { return (offsets_.size() / 4) - 1; }
  int64_t bytes() const { return bytes_.size(); }

  std::shared_ptr<arrow::ArrayData> finish(std::shared_ptr<arrow::DataType> type,
                                           std::span<const uint8_t> is_present) {
    if (!is_present.empty()) {
      int64_t unmoved = values();
      offsets_.resize(4 * (std::ssize(is_present) + 1));
      auto* const ends = offsets_.data<int32_t>();
      for (int64_t slot = std::ssize(is_present); slot > unmoved; unmoved -= is_present[--slot])
        ends[slot] = ends[unmoved];
    }
    const int64_t length = values();
    return arrow::ArrayData::Make(std::move(type), length, {nullptr, offsets_.finish(), bytes_.finish()}, 0);
  }

 private:
  GrowingBuffer offsets_;
  GrowingBuffer bytes_;
  int64_t most_bytes_ = 0;
};

class StringValues final : public LeafValues {
 public:
  StringValues(const parquet::ColumnDescriptor& column, std::shared_ptr<arrow::DataType> type)
      : column_(column), type_(std::move(type)) {}

  void set_dictionary(std::span<const uint8_t> bytes, int64_t count) override {
    if (4 * count > std::ssize(bytes)) throw_values_missing();
    StringsBuilder entries;
    entries.start(count + 1, std::ssize(bytes) - (4 * count), INT32_MAX);
    entries.append_plain(count, bytes);
    // NULLs point to one more entry, which takes no room when the batch is expanded.
    entries.append(1, nullptr, [] { return std::span<const uint8_t>(); });
    dictionary_ = entries.finish(type_, {});
    dictionary_type_ = arrow::dictionary(arrow::int32(), type_);
    page_indices_.set_entries(count);
    const auto* starts = dictionary_->GetValues<int32_t>(1);
    for (int64_t i = 0; i < count; ++i)
      longest_entry_ = std::max<int64_t>(longest_entry_, starts[i + 1] - starts[i]);
  }

  void start_page(parquet::Encoding::type encoding, std::span<const uint8_t> bytes, int count) override {
    has_indices_ = uses_dictionary(encoding);
    decoder_.reset();
    if (has_indices_) return page_indices_.start_page(bytes);
    plain_ = bytes;
    bytes_per_value_ = std::max(bytes_per_value_, std::ssize(bytes) / std::max(count, 1));
    if (bytes.empty() || encoding == parquet::Encoding::PLAIN) return;
    decoder_ = parquet::MakeTypedDecoder<parquet::ByteArrayType>(encoding, &column_);
    decoder_->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
  }

  void start_batch(int64_t expected_values, int64_t most_bytes) override {
    expected_values_ = expected_values;
    most_bytes_ = most_bytes;
    has_strings_ = false;
  }

  void append(int64_t count) override {
    if (count == 0) return;
    if (has_indices_) {
      indices_.reserve(4 * expected_values_);
      page_indices_.read(indices_.extend<uint32_t>(count));
      if (has_strings_) indices_to_strings();
      return;
    }
    indices_to_strings();
    if (!decoder_) return strings_.append_plain(count, plain_);
    decode(count, [&](std::span<const parquet::ByteArray> values) {
      strings_.append(std::ssize(values), nullptr, [next = values.begin()]() mutable {
        const parquet::ByteArray value = *next++;
        return std::span(value.ptr, value.len);
      });
    });
  }

  void skip(int64_t count) override {
    if (has_indices_) return page_indices_.skip(count);
    if (decoder_) return decode(count, [](std::span<const parquet::ByteArray>) {});
    for (; count > 0; --count) take_plain_string(plain_);
  }

  std::shared_ptr<arrow::ArrayData> finish(std::span<const uint8_t> is_present) override {
    if (has_strings_ || indices_.size() == 0) {
      indices_to_strings();
      if (strings_.values() > 0) bytes_per_value_ = strings_.bytes() / expected_values_;
      return strings_.finish(type_, is_present);
    }
    if (longest_entry_ * (indices_.size() / 4) > most_bytes_) {
      int64_t bytes = 0;
      for (const uint32_t index : collected_indices()) bytes += std::ssize(entry(index));
      if (bytes > most_bytes_) throw BatchTooLarge();
    }
    if (!is_present.empty()) indices_.spread(is_present, static_cast<uint32_t>(dictionary_->length - 1));
    const int64_t length = indices_.size() / 4;
    auto batch = arrow::ArrayData::Make(dictionary_type_, length, {nullptr, indices_.finish()}, 0);
    batch->dictionary = dictionary_;
    return batch;
  }

 private:
  std::span<const uint32_t> collected_indices() {
    return {indices_.data<uint32_t>(), static_cast<size_t>(indices_.size() / 4)};
  }

  std::span<const uint8_t> entry(uint32_t index) const {
    const auto* starts = dictionary_->buffers[1]->data_as<int32_t>();
    const uint8_t* bytes = dictionary_->buffers[2]->data();
    return {bytes + starts[index], bytes + starts[index + 1]};
  }

  /// A writer whose dictionary grew too large goes on with plain pages, so one batch may have both.
  void indices_to_strings() {
    if (!std::exchange(has_strings_, true))
      strings_.start(expected_values_, expected_values_ * (bytes_per_value_ + 1 + (bytes_per_value_ / 16)),
                     most_bytes_);
    if (indices_.size() == 0) return;
    const std::span<const uint32_t> indices = collected_indices();
    strings_.append(std::ssize(indices), nullptr,
                    [this, next = indices.begin()]() mutable { return entry(*next++); });
    indices_.resize(0);
  }

  template <typename Use>
  void decode(int64_t count, const Use& use) {
    std::array<parquet::ByteArray, kValuesAtOnce> values;
    for (; count > 0; count -= kValuesAtOnce) {
      const auto step = static_cast<int>(std::min(count, kValuesAtOnce));
      if (decoder_->Decode(values.data(), step) != step) throw_values_missing();
      use(std::span(values).first(step));
    }
  }

  const parquet::ColumnDescriptor& column_;
  std::shared_ptr<arrow::DataType> type_;
  std::shared_ptr<arrow::DataType> dictionary_type_;
  std::shared_ptr<arrow::ArrayData> dictionary_;
  int64_t longest_entry_ = 0;
  /// A guess, by which a batch's room is reserved.
  int64_t bytes_per_value_ = 0;

  // The page is read through one of these three.
  bool has_indices_ = false;
  DictionaryIndices page_indices_;
  std::unique_ptr<parquet::ByteArrayDecoder> decoder_;
  std::span<const uint8_t> plain_;

  // The batch is indices until it meets a page without them.
  bool has_strings_ = false;
  GrowingBuffer indices_;
  StringsBuilder strings_;
  int64_t expected_values_ = 0;
  int64_t most_bytes_ = 0;
};

}  // namespace

std::unique_ptr<LeafValues> make_string_values(const parquet::ColumnDescriptor& column,
                                               std::shared_ptr<arrow::DataType> type) {
  return std::make_unique<StringValues>(column, std::move(type));
}

}  // namespace bergy::data
