#pragma once

#include "bergy/types.h"

namespace bergy::table {

/// Gives the defaults of the field and of its members their field's type, as a filter's literals get it.
/// Throws InvalidInputError for one that is not exactly a value of that type, and for any before version 3.
void fit_defaults(Field& field, int format_version);

/// Changes the field's type to one that it can be promoted to, and its defaults with it.
void promote_field(Field& field, const Type& type);

}  // namespace bergy::table
