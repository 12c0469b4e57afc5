#include "table/commit/updates/known_layouts.h"

namespace bergy::table {

std::optional<int32_t> known_id(const TableMetadata& metadata, const Schema& schema) {
  for (const Schema& other : metadata.schemas) {
    if (other.fields == schema.fields && other.identifier_field_ids == schema.identifier_field_ids)
      return other.schema_id;
  }
  return std::nullopt;
}

std::optional<int32_t> known_id(const TableMetadata& metadata, const PartitionSpec& spec) {
  for (const PartitionSpec& other : metadata.specs) {
    if (other.fields == spec.fields) return other.spec_id;
  }
  return std::nullopt;
}

std::optional<int32_t> known_id(const TableMetadata& metadata, const SortOrder& order) {
  for (const SortOrder& other : metadata.sort_orders) {
    if (other.fields == order.fields) return other.order_id;
  }
  return std::nullopt;
}

}  // namespace bergy::table
