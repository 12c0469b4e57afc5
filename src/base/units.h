// Reads and words sizes and lengths of time as people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bergy {

/// The bytes of such as `512`, `1.5GB` or `64MiB`. Nothing unless it is a size above zero.
std::optional<int64_t> parse_size(std::string_view text);
/// Such as `840 B` or `1.2 MB`.
std::string describe_size(int64_t bytes);

/// The milliseconds of a whole number with a unit, such as `500ms`, `15m`, `12h` or `90 days`. Nothing for
/// other text, or for more than a thousand years.
std::optional<int64_t> parse_duration_ms(std::string_view text);
/// Rounded down, such as `40 ms`, `15 s`, `3 min`, `5 h` or `12 d`.
std::string describe_duration(int64_t milliseconds);

}  // namespace bergy
