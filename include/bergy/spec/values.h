// Orders and hashes single values, gives their binary form, and truncates them for bounds.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy {

bool is_nan(const Value& value);

/// Orders two primitive values of one type, neither NULL, as SQL does: NaN last, and -0.0 equal to 0.0.
std::weak_ordering compare(const Value& left, const Value& right);
/// The same in the order of bounds, where -0.0 comes before 0.0.
std::weak_ordering compare_bounds(const Value& left, const Value& right);

/// Agrees with Value's ==.
struct ValueHash {
  size_t operator()(const Value& value) const;
  size_t operator()(const std::vector<Value>& tuple) const;
};

/// The specification's binary form of a primitive value that is not NULL.
std::string to_bytes(const Value& value, const Type& type);
/// The reverse, also for bytes written before the type was promoted. NULL if they cannot be of the type.
Value from_bytes(std::string_view bytes, const Type& type);

/// Two's complement, big-endian: in `width` bytes, or the fewest possible if that is 0.
std::string decimal_to_bytes(Int128 unscaled, int width = 0);
Int128 decimal_from_bytes(std::string_view bytes);
Int128 power_of_ten(int exponent);

/// The bounds that `truncate(length)` metrics keep for a string or binary value; others are unchanged.
Value truncate_lower_bound(const Value& value, const Type& type, int length);
/// NULL if no value that short is as great.
Value truncate_upper_bound(const Value& value, const Type& type, int length);

}  // namespace bergy
