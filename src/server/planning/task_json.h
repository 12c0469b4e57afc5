#pragma once

#include <span>
#include "bergy/data_file.h"
#include "format/json.h"
#include "format/table_metadata.h"

namespace bergy::server {

/// The members `file-scan-tasks` and `delete-files`. Data files carry the statistics of `stats_of`.
void write_scan_tasks(format::JsonWriter& out, std::span<const ScanTask> tasks,
                      const format::TableMetadata& metadata, const std::vector<int32_t>& stats_of,
                      std::string_view filter_json);

}  // namespace bergy::server
