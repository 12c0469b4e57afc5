#pragma once

#include <vector>

#include "bergy/types.h"
#include "ingest/infer/survey.h"
#include "ingest/notes.h"

namespace bergy::ingest {

/// Gives each column of numbers or dates the spelling that its values prove: one `25/12/2026` says how to
/// read `03/04/2026`. A column with no proof of its own follows the others in the file, if they agree.
/// `known` has the types that are not to be inferred. Throws InvalidInputError, with the option that settles
/// it, where nothing decides or the values disagree.
void settle_spelling(const Survey& rows, const std::vector<Field>& known, FileSpelling& spelling,
                     Notes& notes);

}  // namespace bergy::ingest
