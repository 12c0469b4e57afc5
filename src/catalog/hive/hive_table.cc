#include "catalog/hive/hive_table.h"

#include <algorithm>
#include <limits>
#include <map>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/error.h"
#include "catalog/metastore/hive_description.h"
#include "format/encryption/file_key.h"
#include "format/metadata/metadata_json.h"
#include "format/types/schema_json.h"

namespace bergy::catalog {
namespace {

constexpr std::string_view kOwnerProperty = "hive.metastore.table.owner";
constexpr std::string_view kEngineProperty = "engine.hive.enabled";
/// The sizes of the columns in the metastore's own database.
constexpr size_t kLongestHiveName = 255;
constexpr int64_t kLongestParameter = 32'672;

const Schema& current_schema(const PointerSwap& swap) {
  return swap.table != nullptr ? swap.table->schema()
                               : swap.view->schema(swap.view->current_version().schema_id);
}

/// Hive's DROP TABLE deletes the files only under `external.table.purge`.
std::string parameter_for(const std::string& property) {
  return property == "gc.enabled" ? "external.table.purge" : property;
}

void copy_properties(Properties& parameters, const PointerSwap& swap, size_t longest) {
  const auto is_copied = [](const std::string& key) {
    return key != kOwnerProperty && !is_reserved_parameter(key) && key.size() <= kLongestHiveName;
  };
  for (const auto& [key, value] : previous_properties(swap)) {
    if (is_copied(key)) parameters.erase(parameter_for(key));
  }
  for (const auto& [key, value] : next_properties(swap)) {
    if (is_copied(key) && value.size() <= longest) parameters[parameter_for(key)] = value;
  }
}

template <typename Part>
std::string json_of_part(const Part& part) {
  JsonWriter out;
  write_json(out, part);
  return out.finish();
}

/// For tools that read the metastore and not the files.
Properties exposed_metadata(const PointerSwap& swap) {
  Properties exposed = {{"current-schema", json_of_part(current_schema(swap))}};
  if (swap.table == nullptr) return exposed;
  const TableMetadata& table = *swap.table;
  exposed["snapshot-count"] = std::to_string(table.snapshots.size());
  if (const Snapshot* snapshot = table.current_snapshot()) {
    exposed["current-snapshot-id"] = std::to_string(snapshot->snapshot_id);
    exposed["current-snapshot-timestamp-ms"] = std::to_string(snapshot->timestamp_ms);
    exposed["current-snapshot-summary"] = JsonWriter().properties(snapshot->summary).finish();
  }
  if (!table.spec().fields.empty()) exposed["default-partition-spec"] = json_of_part(table.spec());
  if (!table.sort_order().fields.empty()) exposed["default-sort-order"] = json_of_part(table.sort_order());
  return exposed;
}

void set_engine(hms::Table& table, bool is_enabled) {
  hms::StorageDescriptor& storage = table.storage;
  if (is_enabled) {
    table.parameters["storage_handler"] = "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler";
    storage.input_format = "org.apache.iceberg.mr.hive.HiveIcebergInputFormat";
    storage.output_format = "org.apache.iceberg.mr.hive.HiveIcebergOutputFormat";
    storage.serde.library = "org.apache.iceberg.mr.hive.HiveIcebergSerDe";
  } else {
    table.parameters.erase("storage_handler");
    storage.input_format = "org.apache.hadoop.mapred.FileInputFormat";
    storage.output_format = "org.apache.hadoop.mapred.FileOutputFormat";
    storage.serde.library = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
  }
}

/// Where nothing is said, Java removes the storage handler. It stays here, since Hive may be using it.
void update_engine(hms::Table& table, const PointerSwap& swap, const Properties& settings) {
  constexpr std::string_view kCatalogDefault = "iceberg.engine.hive.enabled";
  const Properties& next = next_properties(swap);
  if (next.contains(std::string(kEngineProperty)) || settings.contains(std::string(kCatalogDefault)) ||
      previous_properties(swap).contains(std::string(kEngineProperty))) {
    set_engine(table, bool_property(next, kEngineProperty, bool_property(settings, kCatalogDefault, false)));
  }
}

/// Hive 3 has a type for `timestamptz`, which Hive 2 cannot parse. So it is kept, but never brought in.
std::string without_time_zones(std::string type) {
  constexpr std::string_view kZone = " with local time zone";
  for (size_t at = type.find(kZone); at != std::string::npos; at = type.find(kZone, at))
    type.erase(at, kZone.size());
  return type;
}

std::vector<hms::Column> hive_columns(const PointerSwap& swap, const std::vector<hms::Column>& stored) {
  std::map<std::string, hms::Column> by_name;
  for (const hms::Column& column : stored) by_name.emplace(to_lower(column.name), column);
  std::vector<hms::Column> columns;
  for (const Field& field : current_schema(swap).fields) {
    const Field* previous =
        swap.previous_table != nullptr ? swap.previous_table->find_field(field.id) : nullptr;
    const hms::Column& before = by_name[to_lower(previous != nullptr ? previous->name : field.name)];
    hms::Column& column = columns.emplace_back();
    column.name = field.name;
    column.type = hive_type(field.type);
    if (without_time_zones(before.type) == column.type) column.type = before.type;
    // A view's columns are new with each query.
    const std::string comment =
        merged_comment(field.doc.size() <= kLongestHiveName ? field.doc : "", previous_doc(swap, field),
                       swap.table != nullptr ? before.comment : "");
    if (!comment.empty()) column.__set_comment(comment);
  }
  return columns;
}

void set_view_text(hms::Table& table, const std::vector<ViewQuery>& queries) {
  if (queries.empty()) return;
  const auto hives = std::ranges::find_if(
      queries, [](const ViewQuery& query) { return equals_ignoring_case(query.dialect, "hive"); });
  table.__set_view_original_text((hives != queries.end() ? *hives : queries.front()).sql);
  table.__set_view_expanded_text(table.view_original_text);
}

/// As in Java, the metastore is trusted over the metadata file, which lies in the storage that is not.
void require_same_key(const Properties& parameters, const PointerSwap& swap) {
  const std::optional<std::string> key_id = find_property(parameters, kKeyIdProperty);
  if (swap.table == nullptr || !key_id || key_id == find_property(swap.table->properties, kKeyIdProperty))
    return;
  throw InvalidInputError(
      formatted("the metastore says that {} is encrypted under the key '{}', but its metadata does not; {} "
                "may have been changed",
                swap.from.name.to_string(), *key_id, swap.from.metadata_location));
}

}  // namespace

hms::Table new_hive_table(const PointerSwap& swap, const std::string& user) {
  hms::Table table;
  table.name = swap.from.name.name;
  table.database = database_name(swap.from.name.parent, "Hive");
  table.owner = string_property(next_properties(swap), kOwnerProperty, user);
  table.create_time = table.last_access_time = static_cast<int32_t>(now_ms() / 1000);
  table.retention = std::numeric_limits<int32_t>::max();
  table.type = swap.table != nullptr ? "EXTERNAL_TABLE" : "VIRTUAL_VIEW";
  // Without this the metastore takes the table for its own, and moves or deletes the files.
  if (swap.table != nullptr) table.parameters["EXTERNAL"] = "TRUE";
  set_engine(table, false);
  return table;
}

void describe_hive_table(hms::Table& table, const PointerSwap& swap, const Properties& settings) {
  const auto longest = static_cast<size_t>(
      integer_property(settings, "iceberg.hive.table-property-max-size", kLongestParameter));
  Properties parameters(table.parameters.begin(), table.parameters.end());
  require_same_key(parameters, swap);
  // A size of 0 turns off only the copies of the metadata.
  copy_properties(parameters, swap, longest == 0 ? kLongestParameter : longest);
  parameters = pointer_parameters(std::move(parameters), swap);
  for (auto& [key, value] : exposed_metadata(swap)) {
    if (value.size() <= longest) parameters[key] = std::move(value);
  }
  if (swap.table != nullptr && !bool_property(settings, "iceberg.hive.keep.stats", false)) {
    parameters.erase("COLUMN_STATS_ACCURATE");
    // Otherwise the metastore lists the table's folder, and counts every file there.
    parameters["DO_NOT_UPDATE_STATS"] = "true";
  }
  table.parameters = {parameters.begin(), parameters.end()};
  table.storage.location = swap.root();
  table.storage.columns = hive_columns(swap, table.storage.columns);
  if (swap.table != nullptr) {
    update_engine(table, swap, settings);
  } else {
    set_view_text(table, swap.view->current_version().queries);
  }
}

}  // namespace bergy::catalog
