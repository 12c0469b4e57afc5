#pragma once

#include <vector>

#include "bergy/types.h"
#include "ingest/infer/survey.h"
#include "ingest/notes.h"

namespace bergy::ingest {

/// The optional fields that hold every value of the rows. Those in `known` keep their type, but may gain
/// fields. Throws InvalidInputError for dates that `given` and the files' own values do not explain.
std::vector<Field> choose_types(const Survey& rows, const std::vector<Field>& known, const Spelling& given,
                                int format_version, Notes& notes);

}  // namespace bergy::ingest
