// Finds UUIDs, and the digits that count in a number, in text.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace bergy {

/// Where the first UUID starts that is written as Iceberg's writers do: with dashes, in small letters.
std::optional<size_t> find_uuid(std::string_view text);

/// The digits of a number such as `-0.0120e5`, without its exponent and the zeros at either end: `12`.
std::string significant_digits(std::string_view number);

}  // namespace bergy
