// Gives the table layer its readers of properties, and the check of those that are being set.
#pragma once

#include "base/properties.h"

namespace bergy::table {

/// For properties that are being set. Throws InvalidInputError if a known one has a value that cannot
/// work or is a secret, and warns of an unknown one among `write.`, `commit.`, `read.` and `history.`.
void check_properties(const Properties& properties);

}  // namespace bergy::table
