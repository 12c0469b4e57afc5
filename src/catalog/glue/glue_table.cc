#include "catalog/glue/glue_table.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/properties.h"
#include "base/text.h"
#include "catalog/metastore/hive_description.h"

namespace bergy::catalog {
namespace {

constexpr const char* kGlueFieldId = "iceberg.field.id";

/// Glue refuses the whole table over a text that is too long or has a control character.
std::string fit_for_glue(std::string_view text, size_t longest) {
  std::string fitting(utf8_prefix(text, longest));
  std::ranges::replace_if(
      fitting, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; }, ' ');
  return fitting;
}

std::string glue_comment(std::string_view doc) {
  return fit_for_glue(doc.substr(0, doc.find_first_of("\r\n")), 255);
}

/// The second key is PyIceberg's.
std::string glue_description(const Properties& properties) {
  return fit_for_glue(first_property(properties, {"comment", "Description"}).value_or(""), 2048);
}

std::vector<std::string> additional_locations_of(const Properties& properties) {
  std::vector<std::string> locations;
  for (const std::string_view key :
       {"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"}) {
    if (auto location = first_property(properties, {key})) locations.push_back(std::move(*location));
  }
  return locations;
}

/// The current columns, and then those of older schemas whose names are no longer in use.
std::vector<GlueColumn> glue_columns(const PointerSwap& swap, const std::vector<GlueColumn>& stored) {
  // The first wins, since the current columns come first.
  std::map<std::string, const GlueColumn*> by_id;
  std::map<std::string, const GlueColumn*> by_name;
  for (const GlueColumn& column : stored) {
    by_id.emplace(string_property(column.parameters, kGlueFieldId, ""), &column);
    by_name.emplace(to_lower(column.name), &column);
  }
  std::vector<GlueColumn> columns;
  std::set<std::string> names;
  const auto add = [&](const Field& field, bool is_current) {
    const std::string id = std::to_string(field.id);
    const std::string name = to_lower(field.name);
    if (!names.insert(name).second && !is_current) return;
    const GlueColumn* before = by_id.contains(id) ? by_id.at(id) : by_name[name];
    GlueColumn& column = columns.emplace_back(before != nullptr ? *before : GlueColumn());
    column.name = field.name;
    column.type = hive_type(field.type);
    column.comment =
        merged_comment(glue_comment(field.doc), glue_comment(previous_doc(swap, field)), column.comment);
    column.parameters[kGlueFieldId] = id;
    column.parameters["iceberg.field.optional"] = field.required ? "false" : "true";
    column.parameters["iceberg.field.current"] = is_current ? "true" : "false";
  };
  for (const Field& field : swap.table->schema().fields) add(field, true);
  for (const Schema& schema : swap.table->schemas) {
    for (const Field& field : schema.fields) add(field, false);
  }
  return columns;
}

/// Java copies no table property into Glue, but PyIceberg does. Its copies are kept true.
void refresh_copied_properties(Properties& parameters, const PointerSwap& swap) {
  for (const auto& [key, before] : previous_properties(swap)) {
    if (is_reserved_parameter(key) || find_property(parameters, key) != before) continue;
    if (const auto value = find_property(next_properties(swap), key)) {
      parameters[key] = *value;
    } else {
      parameters.erase(key);
    }
  }
}

}  // namespace

JsonMembers::JsonMembers(Json object, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    // An input's Owner may be absent, but not empty.
    if (const auto value = object.find(key); value && !(value->is_string() && value->as_view().empty()))
      texts_[std::string(key)] = value->to_text();
  }
}

void JsonMembers::write(JsonWriter& out) const {
  for (const auto& [key, text] : texts_) out.key(key).raw(text);
}

GlueTable GlueTable::parse(const Namespace& parent, Json json) {
  GlueTable table{
      .version_id = string_or_empty(json, "VersionId"),
      .is_link = json.find("TargetTable").has_value(),
      .description = string_or_empty(json, "Description"),
      .parameters = properties_of(json, "Parameters"),
      .others = {json, {"Owner", "LastAccessTime", "LastAnalyzedTime", "Retention", "PartitionKeys"}}};
  table.entry = hive_entry({parent, json["Name"].as_string()}, table.parameters);
  if (const auto storage = json.find("StorageDescriptor")) {
    table.location = string_or_empty(*storage, "Location");
    table.additional_locations = strings_of(*storage, "AdditionalLocations");
    for (const Json column : items_of(*storage, "Columns")) {
      table.columns.push_back({string_or_empty(column, "Name"), string_or_empty(column, "Type"),
                               string_or_empty(column, "Comment"), properties_of(column, "Parameters")});
    }
    table.other_storage = {
        *storage,
        {"InputFormat", "OutputFormat", "Compressed", "NumberOfBuckets", "SerdeInfo", "BucketColumns",
         "SortColumns", "Parameters", "SkewedInfo", "StoredAsSubDirectories"}};
  }
  return table;
}

void GlueTable::describe(const PointerSwap& swap) {
  const Properties& next = next_properties(swap);
  const Properties& previous = previous_properties(swap);
  refresh_copied_properties(parameters, swap);
  parameters = pointer_parameters(std::move(parameters), swap);
  parameters.erase("COLUMN_STATS_ACCURATE");
  description = merged_comment(glue_description(next), glue_description(previous), description);
  location = swap.root();
  for (const std::string& folder : additional_locations_of(previous))
    std::erase(additional_locations, folder);
  for (const std::string& folder : additional_locations_of(next)) {
    if (std::ranges::count(additional_locations, folder) == 0) additional_locations.push_back(folder);
  }
  columns = glue_columns(swap, columns);
}

void GlueTable::write_input(JsonWriter& out) const {
  out.begin_object().key("Name").string(entry.name.name).key("TableType").string("EXTERNAL_TABLE");
  if (!description.empty()) out.key("Description").string(description);
  others.write(out);
  out.key("Parameters").properties(parameters);
  out.key("StorageDescriptor").begin_object().key("Location").string(location);
  out.key("AdditionalLocations").strings(additional_locations);
  other_storage.write(out);
  out.key("Columns").begin_array();
  for (const GlueColumn& column : columns) {
    out.begin_object().key("Name").string(column.name).key("Type").string(column.type);
    if (!column.comment.empty()) out.key("Comment").string(column.comment);
    out.key("Parameters").properties(column.parameters).end_object();
  }
  out.end_array().end_object().end_object();
}

}  // namespace bergy::catalog
