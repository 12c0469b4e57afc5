// Reads a sort order as users write it for a rewrite or a policy.
#pragma once

#include <string_view>
#include <vector>

#include "bergy/partitioning.h"

namespace bergy::table {

struct WrittenOrder {
  /// Of a Z-order, only their columns count.
  std::vector<SortTerm> terms;
  bool is_z_order = false;
};

/// From such as `region, id DESC NULLS LAST` or `zorder(x, y)`. Throws InvalidInputError.
WrittenOrder parse_sort_order(std::string_view text);

}  // namespace bergy::table
