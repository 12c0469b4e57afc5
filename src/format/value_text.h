#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy::format {

/// A value as the specification's JSON strings spell it: ISO 8601, hexadecimal bytes. NULL is `null`.
std::string to_text(const Value& value, const Type& type);

/// The reverse, for primitive types. It also takes what people type: a space for the `T`, a date for a
/// timestamp, no seconds, `Z` or an offset. A `timestamptz` without a zone is in UTC.
/// Throws InvalidInputError if the text is not exactly a value of the type.
Value parse_value(std::string_view text, const Type& type);

/// Digits with an optional sign, point and exponent, at the scale that they were written with.
std::optional<Decimal> parse_decimal(std::string_view text);

/// Such as `2026-03-02 10:15:07 UTC`, for messages.
std::string describe_time(int64_t timestamp_ms);

}  // namespace bergy::format
