// Loads, creates and replaces views through a catalog, and sets their properties.
#pragma once

#include <string>
#include <vector>

#include "table/catalog.h"

namespace bergy::table {

/// The current version. Throws NotFoundError.
ViewDefinition load_view(Catalog& catalog, const Identifier& name);
void create_view(Catalog& catalog, const Identifier& name, const ViewDefinition& definition);
/// Makes the definition the current version, of a new view if there is none. Refuses to drop another
/// dialect's query unless the view has `replace.drop-dialect.allowed`.
void replace_view(Catalog& catalog, const Identifier& name, const ViewDefinition& definition);
void update_view_properties(Catalog& catalog, const Identifier& name, const Properties& updates,
                            const std::vector<std::string>& removals);

}  // namespace bergy::table
