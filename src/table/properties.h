#pragma once

#include "format/properties.h"

namespace bergy::table {

using format::bool_property;
using format::double_property;
using format::find_property;
using format::integer_property;
using format::string_property;

/// For properties that are being set. Throws InvalidInputError if a known one has a value that cannot
/// work or is a secret, and warns of an unknown one among `write.`, `commit.`, `read.` and `history.`.
void check_properties(const Properties& properties);

}  // namespace bergy::table
