// Writes and reads planned scan tasks and their delete files as the REST protocol spells them.
#pragma once

#include <span>

#include "base/json.h"
#include "bergy/data_file.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

/// The members `file-scan-tasks` and `delete-files`. Data files carry the statistics of `stats_of`.
void write_scan_tasks(JsonWriter& out, std::span<const ScanTask> tasks, const TableMetadata& metadata,
                      const std::vector<int32_t>& stats_of, std::string_view filter_json);
/// From an object with those members, whose tasks' residual filters are left to the caller. The protocol has
/// no sequence numbers. Throws CorruptFileError.
std::vector<ScanTask> scan_tasks_from_json(Json json, const TableMetadata& metadata);

}  // namespace bergy
