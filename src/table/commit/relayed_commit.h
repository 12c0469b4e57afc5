// Lands commits that a client built, on whichever versions of their tables are current.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "table/catalog.h"

namespace bergy::table {

/// The current version of a commit's table; nothing for one that the commit creates.
using LoadBase = std::function<std::optional<TableState>(const TableCommit&)>;

/// For a catalog's server, which has only requirements and updates, and cannot build a change again. It
/// repeats a swap that another server won, but a requirement that fails is the client's to retry: that throws
/// StaleBaseError. A base that is given is a guess, which saves a load. `check` may refuse each attempt.
std::vector<TableState> relay_commits(Catalog& catalog, std::vector<TableCommit>& commits,
                                      const LoadBase& load, const std::function<void()>& check);

}  // namespace bergy::table
