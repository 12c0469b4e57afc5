// Lists the files of a table's record of progress in its properties, for REST servers that refuse statistics
// whose id is no snapshot's, as Lakekeeper does, or drop them in silence, as Nessie does. The rest of bergy
// sees them as statistics all the same.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "table/catalog.h"

namespace bergy::catalog {

/// Turns such properties back into entries of `statistics`.
TableMetadata with_progress_as_statistics(TableMetadata metadata);

using SendCommits = std::function<std::vector<TableState>(std::span<const table::TableCommit>)>;
/// Sends the commits as they are, unless the server is known to check statistics, or shows that it does.
std::vector<TableState> commit_with_progress(std::span<const table::TableCommit> commits,
                                             bool checks_statistics, const SendCommits& send);

}  // namespace bergy::catalog
