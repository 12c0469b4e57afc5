// Lists the columns that a filter names, before it meets a schema.
#pragma once

#include <string>
#include <vector>

#include "bergy/expression.h"

namespace bergy {

/// As they were spelt, once for each test.
std::vector<std::string> columns_named_by(const Expression& filter);

}  // namespace bergy
