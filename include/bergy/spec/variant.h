// Takes apart, checks and builds the bytes of variant values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

/// Parquet's variant encoding. Bytes that are not a variant throw CorruptFileError.
namespace bergy::variant {

/// The most objects and arrays that a value may lie in.
constexpr int kDeepest = 1000;

/// The metadata of a value that holds no object.
constexpr std::string_view kNoKeys{"\x01\0\0", 3};

enum class Primitive : uint8_t {
  kNull = 0,
  kTrue = 1,
  kFalse = 2,
  kInt8 = 3,
  kInt16 = 4,
  kInt32 = 5,
  kInt64 = 6,
  kDouble = 7,
  kDecimal4 = 8,
  kDecimal8 = 9,
  kDecimal16 = 10,
  kDate = 11,
  kTimestampTz = 12,
  kTimestamp = 13,
  kFloat = 14,
  kBinary = 15,
  kString = 16,
  kTime = 17,
  kTimestampTzNs = 18,
  kTimestampNs = 19,
  kUuid = 20,
};

bool is_decimal(Primitive type);

/// A value's metadata: the keys of its objects.
class Dictionary {
 public:
  /// Has no keys.
  Dictionary() : Dictionary(kNoKeys) {}
  /// `metadata`, and each key given to `id_of`, must outlive it.
  explicit Dictionary(std::string_view metadata);

  std::span<const std::string_view> keys() const { return keys_; }
  std::string_view key(uint32_t id) const;
  /// Adds the key if it is not there.
  uint32_t id_of(std::string_view key);
  /// The metadata, with the keys that were added.
  std::string encode() const;

 private:
  std::string_view metadata_;
  std::vector<std::string_view> keys_;
  std::unordered_map<std::string_view, uint32_t> ids_;
  bool grown_ = false;
};

/// Parses metadata only if it is not that of the value before.
class LastDictionary {
 public:
  /// Lasts until the next call. All the metadata must outlive this.
  Dictionary& of(std::string_view metadata) {
    if (metadata != metadata_) dictionary_ = Dictionary(metadata);
    metadata_ = metadata;
    return dictionary_;
  }

 private:
  std::string_view metadata_ = kNoKeys;
  Dictionary dictionary_;
};

/// Where an object or array keeps an item. Those of an array have only the offset.
struct Slot {
  std::string_view key;
  size_t id = 0;
  size_t offset = 0;
};

/// The outermost level of a value.
struct Node {
  enum class Kind : uint8_t { kPrimitive, kObject, kArray };

  Kind kind = Kind::kPrimitive;
  /// A short string is a kString.
  Primitive type = Primitive::kNull;
  /// A primitive's bytes, without the length of a string or binary; or what the slots point into.
  std::string_view payload;
  std::vector<Slot> slots;

  /// Bytes that start with the slot's value.
  std::string_view item(const Slot& slot) const {
    return payload.substr(std::min(slot.offset, payload.size()));
  }
};

Node parse(std::string_view value, const Dictionary& dictionary);

/// `value` is not empty.
bool is_primitive(std::string_view value);
/// What was parsed as `node`, without the bytes of other values that follow it.
std::string_view own_bytes(std::string_view value, const Node& node);

/// Throws unless `value` is whole, so that a decoder which checks nothing may be given it.
void validate(std::string_view value, const Dictionary& dictionary);

struct Member {
  std::string_view key;
  std::string value;
};

/// `payload` is as the encoding has it, except that the length of a string or binary is added here.
std::string encode_primitive(Primitive type, std::string_view payload = {});
/// What comes before the items, which take `size` bytes. An object's slots must be in the order of their
/// keys.
std::string encode_object_header(std::span<const Slot> slots, size_t size);
std::string encode_array_header(std::span<const Slot> slots, size_t size);
std::string encode_array(std::span<const std::string> elements);
/// An object of `members`, and of the members of the object `others`, unless that is empty.
/// A member whose value is empty is left out, also of `others`.
std::string encode_object(std::span<const Member> members, std::string_view others, Dictionary& dictionary);

}  // namespace bergy::variant
