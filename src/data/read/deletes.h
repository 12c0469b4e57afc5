#pragma once

#include <memory>

#include "bergy/data_file.h"
#include "data/read/scan_context.h"
#include "format/deletion_vector.h"
#include "format/filter.h"

namespace bergy::data {

/// What the task's deletion vector or position delete files delete. Never null.
std::shared_ptr<const format::PositionSet> position_deletes(const ScanContext& context, const ScanTask& task);

/// The same with equality deletes too, for which it reads the key columns of the data file. It may leave
/// out rows that are outside `range` or cannot match `filter`.
std::shared_ptr<const format::PositionSet> deleted_positions(const ScanContext& context, const ScanTask& task,
                                                             const format::Filter& filter = {},
                                                             FileRange range = {});

}  // namespace bergy::data
