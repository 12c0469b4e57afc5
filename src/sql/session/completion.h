// Suggests the keywords, tables and columns that may finish a half-typed word.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/session/workspace.h"

namespace bergy::sql {

/// As Session::complete, choosing also among `others`. Sorted.
std::vector<std::string> complete(Workspace& workspace, std::string_view text, std::string_view word,
                                  std::span<const std::string> others);

}  // namespace bergy::sql
