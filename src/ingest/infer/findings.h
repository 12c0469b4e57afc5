// What follows from a profile: how each file spells its values, and the types of new columns.
#pragma once

#include <map>
#include <string>

#include "ingest/infer/profile.h"
#include "ingest/notes.h"
#include "ingest/problems.h"

namespace bergy::ingest {

/// The first currency that each column had in any file, by the column's `loose_key`.
using Currencies = std::map<std::string, std::string>;

/// Gives each column of numbers or dates the spelling that its values prove: one `25/12/2026` says how to
/// read `03/04/2026`. A column with no proof of its own follows the others in the file, if they agree.
/// Where nothing decides or the values disagree, `problems` is told the option that settles it.
void settle_spelling(const Profile& rows, FileSpelling& spelling, Currencies& currencies, Notes& notes,
                     Problems& problems);

/// The optional fields that hold every value of the rows. A known one keeps its type, but may gain fields.
/// One that has had no value is left out. Dates that nothing explains go to `problems`.
std::vector<Field> choose_types(const Profile& rows, const Spelling& given, int format_version, Notes& notes,
                                Problems& problems);

}  // namespace bergy::ingest
