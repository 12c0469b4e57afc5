// Creates a table in a REST catalog, whether or not the server can stage one.
#pragma once

#include <memory>
#include <string>

#include "catalog/rest/tables.h"
#include "table/catalog.h"

namespace bergy::catalog::rest {

/// `location` may be empty. Both throw AlreadyExistsError.
TableState create_empty_table(const std::shared_ptr<Tables>& tables, const Identifier& name,
                              const std::string& location, const TableMetadata& draft);
/// Stages it for rows. Where the server cannot, the table is created now, with a way to take it back.
table::Placement stage_table(const std::shared_ptr<Tables>& tables, const Identifier& name,
                             const std::string& location, const TableMetadata& draft);

}  // namespace bergy::catalog::rest
