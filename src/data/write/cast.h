#pragma once

#include <string>

#include "bergy/types.h"
#include "data/write/columns.h"

namespace bergy::data {

/// The part of `conform` that is about one primitive column. `values` are not encoded or wrapped.
/// Throws InvalidInputError with the column's `name` and the first value that does not fit.
ArrayPtr cast_exactly(const ArrayPtr& values, const Type& type, const std::string& name);

[[noreturn]] void refuse_type(const arrow::DataType& given, const Type& type, const std::string& name);

}  // namespace bergy::data
