#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bergy::format {

inline void append_big_endian(std::string& out, uint32_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) out += static_cast<char>(number >> shift);
}

/// From the first four bytes.
inline uint32_t read_big_endian(std::string_view bytes) {
  uint32_t number = 0;
  for (const unsigned char byte : bytes.substr(0, 4)) number = (number << 8) | byte;
  return number;
}

}  // namespace bergy::format
