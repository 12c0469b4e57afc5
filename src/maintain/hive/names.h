// A file that is taken in must show each of its columns in the table's column of that name.
#pragma once

#include "bergy/spec/name_mapping.h"
#include "data/read/file_reader.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// Stages a name mapping that has the table's present names. A name that has passed to another field, by a
/// rename or by a column that came back, follows it unless a file of some snapshot needs the old meaning.
void stage_name_mapping(const Job& job, table::Transaction& transaction);

/// Throws InvalidInputError if a column of the file would be read as another field than its name says, or
/// not at all.
void check_names_and_ids(const data::FileColumn& root, const Schema& schema, const NameMapping& mapping);

}  // namespace bergy::maintain
