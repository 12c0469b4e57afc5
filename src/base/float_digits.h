// Gives the digits by which a float becomes a decimal.
#pragma once

#include <array>
#include <charconv>
#include <string>

namespace bergy {

/// The fewest digits that read as the same number, always with an exponent. Without one, `to_chars` would
/// write all the digits of a large whole number, such as 303368512 for the float 3.033685e+08.
template <typename Float>
std::string shortest_digits(Float number) {
  std::array<char, 32> buffer{};
  return {buffer.data(),
          std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::scientific).ptr};
}

}  // namespace bergy
