// Turns a REST request to create a table into metadata updates.
#pragma once

#include "base/json.h"
#include "table/catalog.h"
#include "table/commit/updates/metadata_update.h"

namespace bergy::server {

/// The updates that make the table of a CreateTableRequest, but for its location. Ids are assigned afresh.
table::MetadataUpdates updates_to_create(Json request, const Properties& rules = {});

/// For a commit that creates a table, which need not follow what was staged. `rules` are the catalog's
/// `table-default.*` and `table-override.*`. Throws InvalidInputError if it lacks the key that they ask for.
void apply_catalog_rules(table::TableCommit& creation, const Properties& rules);

}  // namespace bergy::server
