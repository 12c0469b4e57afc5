#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/workspace.h"

namespace bergy::sql {

/// As Session::complete, choosing also among `others`. Sorted.
std::vector<std::string> complete(Workspace& workspace, std::string_view text, std::string_view word,
                                  std::span<const std::string> others);

}  // namespace bergy::sql
