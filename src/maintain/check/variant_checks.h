// Compares the fields of a file's variants with the bounds that its manifest gives them.
#pragma once

#include <arrow/array/array_base.h>

#include <optional>
#include <string>

#include "bergy/data_file.h"

namespace bergy::maintain {

/// The path, as in `$['a']['b']`, of a field whose value in one of these variants lies outside its bounds, or
/// is of another kind than they are. Either would make a filter skip a row that it should find.
std::optional<std::string> field_outside_bounds(const arrow::Array& variants, const ColumnStats& stats);

}  // namespace bergy::maintain
