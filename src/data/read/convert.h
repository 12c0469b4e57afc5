#pragma once

#include "bergy/types.h"
#include "data/arrow_types.h"

namespace bergy::data {

/// A primitive column as a file stores it, in the canonical type of `type`, to which it may have been
/// promoted. Null if it cannot be of that type. Throws CorruptFileError for a value out of range.
ArrayPtr convert_primitive(const ArrayPtr& stored, const Type& type);

/// A stored variant column, shredded or not, in the canonical form.
ArrayPtr convert_variant(const ArrayPtr& stored);

}  // namespace bergy::data
