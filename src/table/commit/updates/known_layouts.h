// Finds the id of a schema, partition spec or sort order that the table has already.
#pragma once

#include <cstdint>
#include <optional>

#include "bergy/spec/table_metadata.h"

namespace bergy::table {

/// The id under which the table has an equal schema, spec or order, whatever id the given one carries.
std::optional<int32_t> known_id(const TableMetadata& metadata, const Schema& schema);
std::optional<int32_t> known_id(const TableMetadata& metadata, const PartitionSpec& spec);
std::optional<int32_t> known_id(const TableMetadata& metadata, const SortOrder& order);

}  // namespace bergy::table
