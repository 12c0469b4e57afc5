// Answers counts, minimums and maximums from the manifests, where something bears them out.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"

// Counts and extremes that can be had without a scan. The manifests suggest them, and something else must
// bear them out: some writers record too few rows, and bounds need not be values.
namespace bergy {

/// The column whose statistics tasks need, for their rows to be counted. It is the one that most files have.
std::optional<int32_t> counting_column(const TableMetadata& metadata);

/// Whether the task's live rows can be counted without reading its data file.
bool is_countable(const ScanTask& task);

/// The live rows of each of these countable tasks, for which it reads their deletion vectors.
std::vector<int64_t> count_live_rows(const ScanContext& context, std::span<const ScanTask* const> tasks);

/// How many live rows of a countable task have no value for the field, if its manifest tells.
std::optional<int64_t> count_nulls(const ScanTask& task, const Field& field, const TableMetadata& metadata);

enum class Extreme : uint8_t { kLeast, kGreatest };

/// Whether `find_extreme` can use what the task's manifest says of a top-level column.
bool has_bounds_for(const ScanTask& task, const Field& column, const TableMetadata& metadata);

/// The column's least or greatest value in tasks that have such bounds; NULL if they have no value. If it
/// `may_read`, it looks for the outermost bound in the one file that has it. Nothing if only a scan can tell.
std::optional<Value> find_extreme(const std::shared_ptr<const ScanContext>& context,
                                  std::span<const ScanTask* const> tasks, const Field& column,
                                  Extreme extreme, bool may_read);

}  // namespace bergy
