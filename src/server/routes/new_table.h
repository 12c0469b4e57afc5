// Turns a REST request to create a table into metadata updates.
#pragma once

#include "base/json.h"
#include "table/commit/updates/metadata_update.h"

namespace bergy::server {

/// The updates that make the table of a CreateTableRequest, but for its location. Ids are assigned afresh.
table::MetadataUpdates updates_to_create(Json request);

}  // namespace bergy::server
