#pragma once

#include <string>

#include "format/table_metadata.h"
#include "format/text.h"
#include "table/scan/snapshot_selection.h"

namespace bergy::api {

/// The branch or tag of that name, or else the snapshot of that id.
inline table::SnapshotSelector version_named(const format::TableMetadata& metadata, const std::string& text) {
  const std::optional<int64_t> id = format::parse_integer(text);
  if (id && !metadata.refs.contains(text)) return {.snapshot_id = id};
  return {.ref = text};
}

}  // namespace bergy::api
