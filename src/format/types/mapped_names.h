// How a name mapping follows a schema as that changes.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "bergy/spec/name_mapping.h"

namespace bergy {

/// Teaches the mapping the fields' present names. A name that another field has held stays with that one:
/// the files without ids were written under it, and must not show their values in a different column.
void extend_mapping(NameMapping& mapping, const std::vector<Field>& fields);

/// Each is a field's id, and a name that the mapping gives it.
using MappedNames = std::set<std::pair<int32_t, std::string>>;

/// The names that one of `fields` has now, while the mapping gives them to another.
MappedNames contested_names(const NameMapping& mapping, const std::vector<Field>& fields);

void remove_names(NameMapping& mapping, const MappedNames& names);

}  // namespace bergy
