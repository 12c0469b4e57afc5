// The numbers and values of PostgreSQL's binary protocols.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy::syncing::postgres {

using Oid = uint32_t;
/// A place in the server's log.
using Lsn = uint64_t;

/// PostgreSQL counts from 2000, and Iceberg from 1970.
inline constexpr int32_t kEpochDays = 10'957;
inline constexpr int64_t kEpochMicros = int64_t{kEpochDays} * 86'400'000'000;

/// Such as `0/16B3748`.
inline std::string lsn_text(Lsn lsn) { return formatted("{:X}/{:X}", lsn >> 32, lsn & UINT32_MAX); }
inline Lsn parse_lsn(const std::string& text) {
  return (std::stoull(text, nullptr, 16) << 32) | std::stoull(text.substr(text.find('/') + 1), nullptr, 16);
}

/// One column of a row. The bytes belong to the message that it came in.
struct Datum {
  enum class Kind : char {
    kNull = 'n',
    /// A large value that an update did not touch, and so did not log.
    kUnchanged = 'u',
    /// Only of a type that has no binary form.
    kText = 't',
    kBinary = 'b',
  };

  Kind kind = Kind::kNull;
  std::string_view bytes;

  bool has_value() const { return kind == Kind::kBinary || kind == Kind::kText; }
  bool operator==(const Datum&) const = default;
};

class MalformedError : public IoError {
 public:
  using IoError::IoError;
};

/// Takes big-endian numbers off the front of a message. Throws MalformedError past its end.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view bytes(size_t count) {
    if (count > rest_.size()) fail_as_short();
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <typename Number>
  Number number() {
    std::array<char, sizeof(Number)> reversed{};
    const char* first = bytes(sizeof(Number)).data();
    std::reverse_copy(first, first + sizeof(Number), reversed.begin());
    return std::bit_cast<Number>(reversed);
  }

  /// Up to a NUL.
  std::string_view text() {
    const std::string_view taken = bytes(rest_.find('\0'));
    rest_.remove_prefix(1);
    return taken;
  }

  /// A value after its size, which is -1 for NULL.
  Datum sized_value() {
    const auto size = number<int32_t>();
    return size < 0 ? Datum() : Datum{Datum::Kind::kBinary, bytes(size)};
  }

 private:
  /// Apart, so that the readers are small enough to inline.
  [[noreturn, gnu::noinline]] static void fail_as_short() {
    throw MalformedError("PostgreSQL sent a message that ends too early");
  }

  std::string_view rest_;
};

template <typename Number>
void append_number(std::string& message, Number number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(Number)>>(number);
  message.append(bytes.rbegin(), bytes.rend());
}

}  // namespace bergy::syncing::postgres
