// Reads and writes single values in Avro's binary encoding, checking every read.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes/byte_order.h"
#include "bergy/types.h"
#include "bergy/value.h"
#include "format/avro/schema.h"

namespace bergy::avro {

/// Reads Avro's binary encoding. Every read is checked, and throws CorruptFileError past the end.
class Decoder {
 public:
  /// Arrays and maps may have one item for each byte, and `empty_items` more, since some take no bytes.
  explicit Decoder(std::string_view bytes, size_t empty_items = 0)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()), items_left_(bytes.size() + empty_items) {}

  size_t remaining() const { return end_ - next_; }
  std::string_view rest() const { return {next_, remaining()}; }

  int64_t read_long() {
    if (remaining() < kLongestNumber) return read_long_near_the_end();
    uint64_t bits = static_cast<uint8_t>(*next_++);
    if (bits < 0x80) return unzigzag(bits);
    bits &= 0x7F;
    for (int shift = 7; shift < 64; shift += 7) {
      const uint64_t byte = static_cast<uint8_t>(*next_++);
      bits |= (byte & 0x7F) << shift;
      if (byte < 0x80) return unzigzag(bits);
    }
    fail("a number is too long");
  }
  int32_t read_int() {
    const int64_t value = read_long();
    if (value != static_cast<int32_t>(value)) fail("an int is out of range");
    return static_cast<int32_t>(value);
  }
  bool read_boolean() { return read_fixed(1)[0] != 0; }
  float read_float() { return read_raw<float>(); }
  double read_double() { return read_raw<double>(); }
  /// Also for strings. The result points into the input.
  std::string_view read_bytes() { return read_fixed(static_cast<size_t>(read_long())); }
  std::string_view read_fixed(size_t size) {
    if (size > remaining()) fail("the data ends in the middle of a value");
    next_ += size;
    return {next_ - size, size};
  }

  /// The branch that follows if `node` is a union; otherwise `node`.
  const Node& read_branch(const Node& node) {
    if (node.kind != Kind::kUnion) return node;
    const auto index = static_cast<uint64_t>(read_long());
    if (index >= node.children.size()) fail("a union has no such branch");
    return node.children[index];
  }

  /// The number of items in the next block of an array or map; 0 at its end.
  int64_t read_item_count() {
    int64_t count = read_long();
    if (static_cast<size_t>(count) > items_left_) count = read_unusual_item_count(count);
    items_left_ -= count;
    return count;
  }

  /// Skips `count` ints or longs.
  void skip_longs(int64_t count);
  void skip(const Node& node);
  /// A primitive value, as it is meant for `type`, which may have been promoted since it was written.
  Value read_value(const Node& node, const Type& type);

  [[noreturn]] static void fail(const char* reason);

 private:
  static constexpr size_t kLongestNumber = 10;

  static int64_t unzigzag(uint64_t bits) { return static_cast<int64_t>((bits >> 1) ^ (0 - (bits & 1))); }
  int64_t read_long_near_the_end();
  int64_t read_unusual_item_count(int64_t count);
  void skip_items(const Node& node);

  template <typename Number>
  Number read_raw() {
    return read_little_endian<Number>(read_fixed(sizeof(Number)));
  }

  const char* next_;
  const char* end_;
  size_t items_left_;
};

/// Appends Avro's binary encoding to a string.
class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(&out) {}

  void write_long(int64_t value) {
    uint64_t bits = (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63);
    for (; bits >= 0x80; bits >>= 7) out_->push_back(static_cast<char>(bits | 0x80));
    out_->push_back(static_cast<char>(bits));
  }
  void write_boolean(bool value) { out_->push_back(value ? 1 : 0); }
  void write_float(float value) { append_little_endian(*out_, value); }
  void write_double(double value) { append_little_endian(*out_, value); }
  void write_fixed(std::string_view bytes) { out_->append(bytes); }
  void write_bytes(std::string_view bytes) {
    write_long(static_cast<int64_t>(bytes.size()));
    write_fixed(bytes);
  }
  /// Writes the branch of a [null, type] union, and returns `present`.
  bool write_presence(bool present) {
    write_long(present ? 1 : 0);
    return present;
  }
  void write_optional(std::optional<int64_t> number) {
    if (write_presence(number.has_value())) write_long(number.value_or(0));
  }
  void write_optional_bytes(std::optional<std::string_view> bytes) {
    if (write_presence(bytes.has_value())) write_bytes(bytes.value_or(""));
  }
  /// A primitive value that is not NULL, as `schema_json` declares its type.
  void write_value(const Value& value, const Type& type);

 private:
  std::string* out_;
};

}  // namespace bergy::avro
