// Keeps a field's default values true to its type, also when that is promoted.
#pragma once

#include <span>

#include "bergy/types.h"

namespace bergy::table {

/// Gives the defaults of the field and of its members their field's type, as a filter's literals get it.
/// Throws InvalidInputError for one that is not exactly a value of that type, and for any before version 3.
void fit_defaults(Field& field, int format_version);

/// The path's first field, once its last, which is in no map's key, is promoted to `type`. The defaults along
/// the path change with it.
Field with_promoted(std::span<const Field* const> path, const Type& type);

}  // namespace bergy::table
