#pragma once

#include "format/json.h"
#include "table/commit/metadata_update.h"

namespace bergy::server {

/// The updates that make the table of a CreateTableRequest, but for its location. Ids are assigned afresh.
table::MetadataUpdates updates_to_create(format::Json request);

}  // namespace bergy::server
