// Points a view's metadata to the folder that it has been moved to.
#pragma once

#include "table/catalog.h"

namespace bergy::maintain {

/// Makes a view whose folder was moved or copied name its own location, unless it does already.
void relocate_view(table::Catalog& catalog, const Identifier& name);

}  // namespace bergy::maintain
