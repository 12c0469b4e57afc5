// Backs up or restores the properties of one namespace.
#pragma once

#include "maintain/move/copy.h"

namespace bergy::maintain {

/// The namespace with all below it, parents first. None if it does not exist.
std::vector<Namespace> namespaces_from(table::Catalog& catalog, const Namespace& root);

/// Creates the target if it is missing. One that exists is changed only if it is a backup, or is still empty:
/// a namespace's policies delete rows.
CopiedObject back_up_properties(table::Catalog& source, const Namespace& from, table::Catalog& target,
                                const Namespace& to);

}  // namespace bergy::maintain
