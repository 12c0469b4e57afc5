// Prints values as text, and holds the one rule by which text becomes a value.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy {

/// A value as the specification's JSON strings spell it: ISO 8601, hexadecimal bytes. NULL is `null`.
std::string to_text(const Value& value, const Type& type);

/// The reverse, for primitive types, and the one rule by which text becomes a value in every interface: any
/// spelling will do (`2.0`, `1e3`, `yes`, those of time_text.h), but nothing is rounded or dropped. Only
/// floats take the nearest value. A `timestamptz` without a zone is in UTC, and a type without a zone takes
/// no offset but zero. Throws InvalidInputError.
Value parse_value(std::string_view text, const Type& type);

/// Digits with an optional sign, point and exponent, at the scale that they were written with.
std::optional<Decimal> parse_decimal(std::string_view text);

/// Such as `2026-03-02 10:15:07 UTC`, for messages.
std::string describe_time(int64_t timestamp_ms);

}  // namespace bergy
