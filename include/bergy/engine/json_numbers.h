// The rule by which a number in JSON becomes a number in a variant, for loads and for SQL.
#pragma once

#include <string>
#include <string_view>

namespace bergy {

/// The bytes of a variant: a long for a whole number, a decimal with the same digits for one that is longer
/// or has a point, and a double for one with an exponent. Throws InvalidInputError if digits would be lost.
std::string encode_json_number(std::string_view text);

}  // namespace bergy
