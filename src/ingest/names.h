#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/types.h"

namespace bergy::ingest {

/// The position of the field with this name. Letter case counts only to break a tie, and dots mean nothing.
std::optional<size_t> find_field(const std::vector<Field>& fields, std::string_view name);

/// What to tell a user whose file has a column that `fields` lack.
std::string describe_unknown_column(const std::vector<Field>& fields, std::string_view name);

}  // namespace bergy::ingest
