// Adds, selects and expires the versions in a view's metadata.
#pragma once

#include "bergy/spec/view_metadata.h"

namespace bergy::table {

/// These give the id of an equal one that the view has, or else add it under the next id.
int32_t add_view_schema(ViewMetadata& view, Schema schema);
int32_t add_view_version(ViewMetadata& view, ViewVersion version);

/// Throws InvalidInputError if there is no such version.
void set_current_view_version(ViewMetadata& view, int32_t version_id, int64_t timestamp_ms);
/// Throws InvalidInputError if an engine would lose its query, unless the view's properties allow that.
void check_no_dialect_is_dropped(const std::vector<ViewQuery>& before, const std::vector<ViewQuery>& after,
                                 const Properties& properties);
/// Keeps the current version and the newest, by `version.history.num-entries`.
void expire_view_versions(ViewMetadata& view);

}  // namespace bergy::table
