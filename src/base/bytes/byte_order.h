// Turns numbers into little-endian or big-endian bytes, and back.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace bergy {

static_assert(std::endian::native == std::endian::little,
              "bergy copies numbers to and from files as they are");

template <typename Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <typename Number>
void append_little_endian(std::string& out, Number number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

/// From the first bytes. The caller checks that there are enough.
template <typename Number>
Number read_little_endian(std::string_view bytes) {
  Number number;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

inline void append_big_endian(std::string& out, uint32_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) out += static_cast<char>(number >> shift);
}

/// From the first four bytes.
inline uint32_t read_big_endian(std::string_view bytes) {
  uint32_t number = 0;
  for (const unsigned char byte : bytes.substr(0, 4)) number = (number << 8) | byte;
  return number;
}

}  // namespace bergy
