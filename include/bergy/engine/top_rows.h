// Finds where the rows with a field's least or greatest values lie, for ORDER BY ... LIMIT.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "bergy/engine/known_answers.h"
#include "bergy/engine/reading.h"

namespace bergy {

/// Puts first the tasks whose bounds reach furthest. Those with no bound come last: they must be read in any
/// case, and by then more of their row groups can be skipped.
void sort_by_bounds(std::span<const ScanTask*> tasks, const Field& field, Extreme extreme,
                    const TableMetadata& metadata);

/// The ranges of `split_file`, from the row group that has the file's bound outwards. It may read the footer.
std::vector<FileRange> split_from_extreme(const ScanContext& context, const DataFile& file,
                                          const Field& field, Extreme extreme, int64_t target_bytes);

/// A value that `count` live rows which pass the filter reach or outdo, or NULL if the ranges have too few.
/// It reads only the field and the filter's, and stops after the range in which it has found enough.
Value find_boundary(const std::shared_ptr<const ScanContext>& context, const ScanTask& task,
                    std::span<const FileRange> ranges, const Filter& filter, const Field& field,
                    Extreme extreme, size_t count);

}  // namespace bergy
