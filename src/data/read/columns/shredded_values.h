// Tells what the primitive `typed_value` columns of shredded variants hold.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "bergy/arrow/types.h"
#include "bergy/spec/variant.h"

namespace bergy::data {

/// With a decimal's scale. Booleans are kTrue. Throws CorruptFileError if variants have no such type.
std::pair<variant::Primitive, int> shredded_type(const arrow::DataType& type);

/// A value of an array that is not compact, in the variant encoding.
std::string encode_shredded(const arrow::Array& array, int64_t row);

}  // namespace bergy::data
