#pragma once

#include <cstdint>
#include <optional>

#include "format/table_metadata.h"

namespace bergy::table {

/// The id under which the table has an equal schema, spec or order, whatever id the given one carries.
std::optional<int32_t> known_id(const format::TableMetadata& metadata, const Schema& schema);
std::optional<int32_t> known_id(const format::TableMetadata& metadata, const PartitionSpec& spec);
std::optional<int32_t> known_id(const format::TableMetadata& metadata, const SortOrder& order);

}  // namespace bergy::table
