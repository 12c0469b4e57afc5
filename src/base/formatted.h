// std::format, with its machinery compiled once: that costs each file that calls std::format a second.
#pragma once

#include <format>
#include <string>
#include <string_view>

namespace bergy {

std::string formatted_from(std::string_view pattern, std::format_args values);

template <typename... Values>
std::string formatted(std::format_string<const Values&...> pattern, const Values&... values) {
  return formatted_from(pattern.get(), std::make_format_args(values...));
}

}  // namespace bergy
