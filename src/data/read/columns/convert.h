// Brings a column from the type that a file stores to the canonical type of its field.
#pragma once

#include <cstdint>
#include <optional>

#include "bergy/arrow/conform.h"
#include "bergy/arrow/types.h"
#include "bergy/types.h"

namespace bergy::data {

/// A primitive column as a file stores it, in the canonical type of `type`, to which it may have been
/// promoted. Null if it cannot be of that type. Throws CorruptFileError for a value out of range.
ArrayPtr convert_primitive(const ArrayPtr& stored, const Type& type);

/// Whether that conversion keeps every value of this stored type, so that none needs to be looked at.
bool always_converts(const arrow::DataType& stored, const Type& type);
/// Whether it would cut one of these times to microseconds.
bool cuts_nanoseconds(const arrow::Array& stored, const Type& type);
/// Of stored dates or timestamps, in days since 1970. Nothing if all are NULL.
std::optional<int64_t> earliest_day(const arrow::Array& stored);

}  // namespace bergy::data
