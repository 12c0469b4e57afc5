// Reads, writes and searches the table property that gives field ids to files without them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/types.h"

namespace bergy {

inline constexpr std::string_view kNameMappingProperty = "schema.name-mapping.default";

/// Gives field ids to the columns of files that have none.
struct MappedField {
  std::vector<std::string> names;
  std::optional<int32_t> field_id;
  std::vector<MappedField> fields;
};

using NameMapping = std::vector<MappedField>;

/// Throws CorruptFileError.
NameMapping parse_name_mapping(std::string_view json);
std::string to_json(const NameMapping& mapping);
NameMapping name_mapping_of(const std::vector<Field>& fields);
/// The entry at this level with exactly this name, or null.
const MappedField* find_mapped_field(const NameMapping& mapping, std::string_view name);

}  // namespace bergy
