#include "catalog/metastore/hive_description.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy::catalog {

std::string hive_type(const Type& type) {
  std::vector<std::string> parts;
  switch (type.kind()) {
    case TypeKind::kBoolean:
    case TypeKind::kInt:
    case TypeKind::kFloat:
    case TypeKind::kDouble:
    case TypeKind::kDate: return type.to_string();
    case TypeKind::kLong: return "bigint";
    case TypeKind::kDecimal: return formatted("decimal({},{})", type.precision(), type.scale());
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
    case TypeKind::kTimestampNs:
    case TypeKind::kTimestampTzNs: return "timestamp";
    case TypeKind::kUnknown:
    case TypeKind::kTime:
    case TypeKind::kString:
    case TypeKind::kUuid: return "string";
    case TypeKind::kStruct:
      for (const Field& field : type.fields()) parts.push_back(field.name + ":" + hive_type(field.type));
      return formatted("struct<{}>", join(parts, ","));
    case TypeKind::kList: return formatted("array<{}>", hive_type(type.fields()[0].type));
    case TypeKind::kMap:
      return formatted("map<{},{}>", hive_type(type.fields()[0].type), hive_type(type.fields()[1].type));
    default: return "binary";
  }
}

CatalogEntry hive_entry(Identifier name, const Properties& parameters) {
  const std::string type = to_lower(string_property(parameters, "table_type", ""));
  const std::string location = string_property(parameters, "metadata_location", "");
  if (location.empty() || (type != "iceberg" && type != "iceberg-view"))
    return {std::move(name), EntryKind::kForeign};
  return {std::move(name), type == "iceberg" ? EntryKind::kTable : EntryKind::kView, location};
}

const Properties& next_properties(const PointerSwap& swap) {
  return swap.table != nullptr ? swap.table->properties : swap.view->properties;
}

const Properties& previous_properties(const PointerSwap& swap) {
  static const Properties kNone;
  if (swap.previous_table != nullptr) return swap.previous_table->properties;
  return swap.previous_view != nullptr ? swap.previous_view->properties : kNone;
}

bool is_reserved_parameter(std::string_view key) {
  // With other values of the last four, Hive would move or delete the files, or read them as its own.
  static constexpr auto kKeys = std::to_array<std::string_view>(
      {"metadata_location", "previous_metadata_location", "table_type", "storage_handler", "external",
       "translated_to_external", "transactional", "transactional_properties"});
  return std::ranges::count(kKeys, to_lower(key)) != 0;
}

Properties pointer_parameters(Properties parameters, const PointerSwap& swap) {
  parameters["metadata_location"] = swap.metadata_location;
  if (!swap.is_new()) parameters["previous_metadata_location"] = swap.from.metadata_location;
  parameters["table_type"] = swap.table != nullptr ? "ICEBERG" : "ICEBERG-VIEW";
  const std::string& uuid = swap.table != nullptr ? swap.table->table_uuid : swap.view->view_uuid;
  if (!uuid.empty()) parameters["uuid"] = uuid;
  // Copies of the metadata, which would now be out of date.
  for (const char* key :
       {"current-schema", "current-snapshot-id", "current-snapshot-summary", "current-snapshot-timestamp-ms",
        "snapshot-count", "default-partition-spec", "default-sort-order", "metadata_hash"}) {
    parameters.erase(key);
  }
  const Snapshot* current = swap.table != nullptr ? swap.table->current_snapshot() : nullptr;
  for (const auto& [key, total] : {std::pair{"numFiles", "total-data-files"},
                                   {"numRows", "total-records"},
                                   {"totalSize", "total-files-size"}}) {
    parameters.erase(key);
    if (current != nullptr && current->summary.contains(total)) parameters[key] = current->summary.at(total);
  }
  return parameters;
}

std::string merged_comment(std::string_view next, std::string_view previous, std::string_view in_catalog) {
  return std::string(!next.empty() || in_catalog == previous ? next : in_catalog);
}

std::string_view previous_doc(const PointerSwap& swap, const Field& field) {
  const Field* previous =
      swap.previous_table != nullptr ? swap.previous_table->find_field(field.id) : nullptr;
  return previous != nullptr ? std::string_view(previous->doc) : std::string_view();
}

const std::string& database_name(const Namespace& name, std::string_view service) {
  if (name.levels.size() != 1)
    throw InvalidInputError(formatted("{} has no nested namespaces, such as {}", service, name.to_string()));
  return name.levels.front();
}

HiveDatabase HiveDatabase::from_properties(Properties properties) {
  HiveDatabase database{string_property(properties, "comment", ""),
                        string_property(properties, "location", "")};
  properties.erase("comment");
  properties.erase("location");
  database.parameters = std::move(properties);
  return database;
}

Properties HiveDatabase::to_properties() const {
  Properties properties = parameters;
  if (!description.empty()) properties["comment"] = description;
  if (!location.empty()) properties["location"] = location;
  return properties;
}

HiveDatabase HiveDatabase::changed(const Properties& updates,
                                   const std::vector<std::string>& removals) const {
  Properties properties = to_properties();
  for (const std::string& key : removals) properties.erase(key);
  return from_properties(overlaid(std::move(properties), updates));
}

}  // namespace bergy::catalog
