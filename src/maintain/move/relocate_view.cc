#include "maintain/move/relocate_view.h"

#include "base/files/location.h"
#include "table/views.h"

namespace bergy::maintain {

void relocate_view(table::Catalog& catalog, const Identifier& name) {
  const table::ViewState view = table::find_view(catalog, name).value();
  // A view that was moved is loaded with its new location, so any commit stores that.
  if (!Location(view.metadata.location).contains(Location(view.metadata_location)))
    table::update_view_properties(catalog, name, {}, {});
}

}  // namespace bergy::maintain
