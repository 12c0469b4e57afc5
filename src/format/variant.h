#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

/// The parts of Parquet's variant encoding that putting a shredded value together again needs.
/// Bytes that are not a variant throw CorruptFileError.
namespace bergy::format::variant {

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

/// A value's metadata: the keys of its objects.
class Dictionary {
 public:
  /// `metadata`, and each key given to `id_of`, must outlive it.
  explicit Dictionary(std::string_view metadata);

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

/// Throws unless `value` is whole, so that a decoder which checks nothing may be given it.
void validate(std::string_view value, const Dictionary& dictionary);

struct Member {
  std::string_view key;
  std::string value;
};

/// `payload` is as the encoding has it, except that the length of a string or binary is added here.
std::string encode_primitive(Primitive type, std::string_view payload = {});
std::string encode_array(std::span<const std::string> elements);
/// An object of `members`, and of the members of the object `others`, unless that is empty.
/// A member whose value is empty is left out, also of `others`.
std::string encode_object(std::span<const Member> members, std::string_view others, Dictionary& dictionary);

}  // namespace bergy::format::variant
