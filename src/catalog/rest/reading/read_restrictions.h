// Refuses the files of a table that comes with row filters or masks, which bergy does not enforce.
#pragma once

#include <string_view>

#include "base/json.h"
#include "bergy/engine/table_state.h"

namespace bergy::catalog::rest {

/// Of a LoadTableResult. A kind of restriction that bergy does not know counts too.
bool has_read_restrictions(Json result);

/// Every read of the table, and every use of its files, then throws UnsupportedError. Its definition can
/// still be shown and changed.
TableState with_reads_refused(TableState table, std::string_view service);

}  // namespace bergy::catalog::rest
