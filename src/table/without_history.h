#pragma once

#include <cstdint>
#include <optional>

#include "format/table_metadata.h"

namespace bergy::table {

/// With no logs, and only the snapshots that refs point to and `also_keep`. For reading, never to commit.
format::TableMetadata without_history(format::TableMetadata metadata, std::optional<int64_t> also_keep);

}  // namespace bergy::table
