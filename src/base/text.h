// Small helpers for strings: letter case, splitting, hex, UTF-8 and likely misspellings.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bergy {

/// These know ASCII letters only, so that no result depends on the locale.
std::string to_lower(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);

std::string_view trim(std::string_view text);
std::string join(std::span<const std::string> parts, std::string_view separator);
/// Keeps empty parts, but empty text has none.
std::vector<std::string> split(std::string_view text, char separator);
/// Nothing unless all of the text is one decimal integer.
std::optional<int64_t> parse_integer(std::string_view text);
std::string to_hex(std::string_view bytes);
std::optional<std::string> from_hex(std::string_view text);
/// Hexadecimal, with the dashes of a UUID if there are 16 bytes.
std::string uuid_text(std::string_view bytes);

bool is_valid_utf8(std::string_view bytes);
/// The first `count` code points.
std::string_view utf8_prefix(std::string_view text, size_t count);

/// The candidate that `name` is most likely a misspelling of, if any is close.
std::optional<std::string> closest_name(std::string_view name, std::span<const std::string> candidates);

}  // namespace bergy
