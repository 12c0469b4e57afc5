#include "data/write/parquet/value_encoder.h"

#define XXH_INLINE_ALL
#include <arrow/vendored/xxhash.h>

#include <bit>
#include <cstring>

#include "bergy/spec/values.h"
#include "data/write/parquet/hybrid_encoder.h"

namespace bergy::data {
namespace {

constexpr size_t kKeyBytes = sizeof(Unsigned128);
constexpr size_t kLengthBytes = sizeof(int32_t);

constexpr auto kLeadingMasks = [] {
  std::array<Unsigned128, kKeyBytes> masks{};
  for (size_t length = 0; length < kKeyBytes; ++length) masks[length] = (Unsigned128{1} << (8 * length)) - 1;
  return masks;
}();

/// A short string is its own key, with its length in the last byte. A longer one has a hash and its length.
Unsigned128 key_of(std::string_view value, const char* end) {
  if (value.size() < kKeyBytes) {
    return (leading_bytes(value, end) & kLeadingMasks[value.size()]) | (Unsigned128{value.size()} << 120);
  }
  return XXH3_64bits(value.data(), value.size()) | (Unsigned128{~value.size()} << 64);
}

template <typename Narrow>
void append_narrowed(std::span<const Int128> piece, GrowingBuffer& out) {
  std::ranges::transform(piece, out.extend<Narrow>(std::ssize(piece)).begin(),
                         [](Int128 value) { return static_cast<Narrow>(value); });
}

template <typename Table>
Table& started(std::optional<Table>& table) {
  return table ? *table : table.emplace();
}

}  // namespace

ValueEncoder::ValueEncoder(const parquet::ColumnDescriptor& column, const Type& type, bool with_dictionary,
                           parquet::BloomFilter* bloom_filter, ShapeStatistics* shapes)
    : column_(column),
      type_(type),
      uses_dictionary_(with_dictionary && !is_boolean()),
      bloom_filter_(bloom_filter),
      shapes_(shapes) {}

template <typename Number>
void ValueEncoder::append_plain(std::span<const Number> piece, GrowingBuffer& out) const {
  out.append({reinterpret_cast<const char*>(piece.data()), piece.size_bytes()});
}

void ValueEncoder::append_plain(std::span<const Int128> piece, GrowingBuffer& out) const {
  if (column_.physical_type() == parquet::Type::INT32) return append_narrowed<int32_t>(piece, out);
  if (column_.physical_type() == parquet::Type::INT64) return append_narrowed<int64_t>(piece, out);
  const int width = column_.type_length();
  char* next = out.extend<char>(std::ssize(piece) * width).data();
  for (const Int128& value : piece) {
    const auto* bytes = reinterpret_cast<const char*>(&value);
    next = std::reverse_copy(bytes, bytes + width, next);
  }
}

void ValueEncoder::append_plain(std::span<const std::string_view> piece, GrowingBuffer& out) const {
  const size_t length_bytes = has_lengths() ? kLengthBytes : 0;
  auto bytes = static_cast<int64_t>(piece.size() * length_bytes);
  for (const std::string_view value : piece) bytes += std::ssize(value);
  // Most values are copied in one go, with what follows them.
  constexpr int64_t kAtOnce = 32;
  out.reserve(out.size() + bytes + kAtOnce + int64_t{kLengthBytes});
  char* next = out.extend<char>(bytes).data();
  const char* const end = end_of(piece);
  for (const std::string_view value : piece) {
    const auto length = static_cast<int32_t>(value.size());
    std::memcpy(next, &length, kLengthBytes);
    next += length_bytes;
    if (length <= kAtOnce && end - value.data() >= kAtOnce) {
      std::memcpy(next, value.data(), kAtOnce);
    } else {
      std::ranges::copy(value, next);
    }
    next += length;
  }
}

template <typename Element>
void ValueEncoder::observe(std::span<const Element> piece) {
  if (type_.is_primitive() && column_.sort_order() != parquet::SortOrder::UNKNOWN) {
    extremes_.add(extremes_of(piece, type_));
  }
  if constexpr (std::is_same_v<Element, std::string_view>) {
    for (size_t index = 0; shapes_ != nullptr && index < piece.size(); ++index) shapes_->add(piece[index]);
  }
  if (bloom_filter_ == nullptr) return;
  GrowingBuffer plain;
  for (const Element& value : piece) {
    plain.resize(0);
    append_plain(std::span(&value, 1), plain);
    bloom_filter_->InsertHash(bloom_filter_->Hash(plain.view().substr(has_lengths() ? kLengthBytes : 0)));
  }
}

template <typename Number>
void ValueEncoder::add_indices(std::span<const Number> piece) {
  uint32_t* index = page_.extend<uint32_t>(std::ssize(piece)).data();
  const auto look_up = [&]<typename Key>(ValueDictionary<Key>& keys) {
    for (const Number& value : piece) {
      Key key = 0;  // By their bits, so that -0.0 and each NaN keep theirs.
      std::memcpy(&key, &value, sizeof value);
      const auto on_new = [&] { append_plain(std::span(&value, 1), dictionary_); };
      *index++ = keys.find(key, [](uint32_t) { return true; }, on_new).index;
    }
    entries_ = keys.size();
  };
  if constexpr (sizeof(Number) > sizeof(uint64_t)) {
    look_up(started(wide_keys_));
  } else {
    look_up(started(narrow_keys_));
  }
  observe(piece);
}

void ValueEncoder::add_indices(std::span<const std::string_view> piece) {
  uint32_t* index = page_.extend<uint32_t>(std::ssize(piece)).data();
  ValueDictionary<Unsigned128>& keys = started(wide_keys_);
  // Only a value's first time in a page can change the statistics.
  std::array<std::string_view, kPieceValues> unseen;
  size_t unseen_count = 0;
  const char* const end = end_of(piece);
  const uint32_t page = page_number_;
  for (const std::string_view& value : piece) {
    const auto is_same = [&](uint32_t entry) {
      return value.size() < kKeyBytes || std::memcmp(dictionary_.data() + entry_ends_[entry] - value.size(),
                                                     value.data(), value.size()) == 0;
    };
    auto& entry = keys.find(key_of(value, end), is_same, [&] {
      append_plain(std::span(&value, 1), dictionary_);
      entry_ends_.push_back(dictionary_.size());
    });
    *index++ = entry.index;
    unseen[unseen_count] = value;
    unseen_count += std::exchange(entry.last_page, page) == page ? 0 : 1;
  }
  entries_ = keys.size();
  if (unseen_count > 0) observe(std::span<const std::string_view>(unseen.data(), unseen_count));
}

template <typename Element>
void ValueEncoder::add_piece(std::span<const Element> piece) {
  if constexpr (std::is_same_v<Element, bool>) {
    std::ranges::copy(piece, page_.extend<uint32_t>(std::ssize(piece)).begin());
  } else {
    if (uses_dictionary_) return add_indices(piece);
    append_plain(piece, page_);
  }
  observe(piece);
}

void ValueEncoder::add(const arrow::Array& values, Slots slots) {
  if (slots.count == 0) return;
  visit_values(values, [&](auto get) { for_each_piece(get, slots, [&](auto piece) { add_piece(piece); }); });
}

int ValueEncoder::index_width() const {
  return entries_ <= 1 ? static_cast<int>(entries_) : static_cast<int>(std::bit_width(entries_ - 1));
}

int64_t ValueEncoder::page_bytes() const {
  if (is_boolean()) return page_.size() / 32;
  return uses_dictionary_ ? page_.size() * index_width() / 32 : page_.size();
}

Extremes ValueEncoder::end_page(GrowingBuffer& out) {
  page_.reserve(0);
  const std::span<const uint32_t> numbers(page_.data<uint32_t>(), page_.size() / sizeof(uint32_t));
  if (is_boolean()) {
    append_packed(numbers, 1, out);
  } else if (uses_dictionary_) {
    out.extend(1)[0] = static_cast<uint8_t>(index_width());
    append_hybrid(numbers, index_width(), out);
  } else {
    out.append(page_.view());
  }
  page_.resize(0);
  ++page_number_;
  return std::exchange(extremes_, {});
}

void ValueEncoder::stop_dictionary() {
  uses_dictionary_ = false;
  narrow_keys_.reset();
  wide_keys_.reset();
}

std::string ValueEncoder::bound_bytes(const Value& bound) const {
  if (!bound.is_decimal()) return to_bytes(bound, type_);
  GrowingBuffer plain;
  append_plain(std::span(&bound.as_decimal().unscaled, 1), plain);
  return std::string(plain.view());
}

}  // namespace bergy::data
