// Has a REST catalog plan the scans of a table, where it demands that.
#pragma once

#include <memory>

#include "bergy/engine/table_state.h"
#include "catalog/rest/tables.h"

namespace bergy::catalog::rest {

/// Scans then get their tasks from the server, and read them with the credentials that come with the plan.
///
/// A server may hide files, or give masked copies of them. So no data file is opened unless a plan has listed
/// it, or we wrote it. Writes need the manifests too. What lacks either throws UnsupportedError.
/// `config` is the catalog's properties, with the table's own over them.
TableState planned_by_server(TableState table, std::shared_ptr<const Tables> tables, const Identifier& name,
                             const Properties& config);

}  // namespace bergy::catalog::rest
