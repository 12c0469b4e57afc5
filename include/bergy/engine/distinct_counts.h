// Estimates how many distinct values a column has, for an optimiser. No answer may depend on it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "bergy/data_file.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

/// By field id, from the newest statistics files that are not newer than the snapshot. It opens none of them,
/// since the table's metadata repeats their counts.
std::map<int32_t, int64_t> recorded_distinct_counts(const TableMetadata& metadata, const Snapshot& snapshot);

/// At most so many, by the bounds of an integer or date column, whose statistics the tasks have.
std::optional<int64_t> distinct_count_by_bounds(std::span<const ScanTask> tasks, const Field& column);

}  // namespace bergy
