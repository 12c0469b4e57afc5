// Answers counts, minimums and maximums from the manifests, where something bears them out.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"

// Counts and extremes that can be had without a scan. The manifests suggest them, and something else must
// bear them out: some writers record too few rows, and bounds need not be values.
namespace bergy {

/// The column whose statistics tasks need, for their rows to be counted. It is the one that most files have.
std::optional<int32_t> counting_column(const TableMetadata& metadata);

/// Whether the task's live rows can be counted without reading its data file.
bool is_countable(const ScanTask& task);

/// The tasks' live rows, for which it reads their deletion vectors. Nothing if only a scan can tell.
std::optional<int64_t> count_live_rows(const ScanContext& context, std::span<const ScanTask> tasks);

/// The least and greatest value of a top-level column, whose statistics the tasks have. It may look for each
/// in the one file whose bound it is. Nothing if only a scan can tell, or if there is no value.
std::optional<std::pair<Value, Value>> find_extremes(const std::shared_ptr<const ScanContext>& context,
                                                     std::span<const ScanTask> tasks, const Field& column);

/// A guess at the number of distinct values of an integer or date column, whose statistics the tasks have.
std::optional<int64_t> estimate_distinct(std::span<const ScanTask> tasks, const Field& column);

}  // namespace bergy
