#include "server/access/grant.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "bergy/error.h"

namespace bergy::server {
namespace {

constexpr std::array<std::string_view, 3> kRightNames{"read", "write", "admin"};

}  // namespace

std::string_view to_string(Right right) { return kRightNames.at(static_cast<size_t>(right)); }

Right parse_right(std::string_view text) {
  const auto* found = std::ranges::find(kRightNames, text);
  if (found == kRightNames.end())
    throw InvalidInputError(formatted("a grant is read, write or admin, not '{}'", text));
  return static_cast<Right>(found - kRightNames.begin());
}

std::string describe_scope(const Grant& grant) {
  if (grant.is_on_object()) return "table " + Identifier(grant.scope, grant.object).to_string();
  return grant.scope.levels.empty() ? "*" : grant.scope.to_string();
}

}  // namespace bergy::server
