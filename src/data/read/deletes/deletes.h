// Gives the positions of a data file's deleted rows, from every kind of delete.
#pragma once

#include <memory>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "bergy/spec/filter.h"
#include "format/puffin/deletion_vector.h"

namespace bergy::data {

/// What the task's deletion vector or position delete files delete. Never null.
std::shared_ptr<const PositionSet> position_deletes(const ScanContext& context, const ScanTask& task);

/// The same with equality deletes too, for which it reads the key columns of the data file. It may leave
/// out rows that are outside `range` or cannot match `filter`.
std::shared_ptr<const PositionSet> deleted_positions(const ScanContext& context, const ScanTask& task,
                                                     const Filter& filter = {}, FileRange range = {});

}  // namespace bergy::data
