#include "bergy/spec/view_metadata.h"

#include <algorithm>
#include <array>

#include "base/bytes/compression.h"
#include "base/errors.h"
#include "base/formatted.h"
#include "base/json.h"
#include "bergy/error.h"
#include "format/metadata/metadata_json.h"
#include "format/types/schema_json.h"

namespace bergy {
namespace {

constexpr auto kKnownViewKeys =
    std::to_array<std::string_view>({"view-uuid", "format-version", "location", "schemas",
                                     "current-version-id", "versions", "version-log", "properties"});

}  // namespace

ViewVersion view_version_from_json(Json json) {
  ViewVersion version = {.version_id = json["version-id"].as_int32(),
                         .schema_id = json["schema-id"].as_int32(),
                         .timestamp_ms = json["timestamp-ms"].as_int64()};
  if (const auto summary = json.find("summary")) version.summary = summary->as_properties();
  for (const Json& representation : json["representations"].items()) {
    if (representation["type"].as_view() == "sql") {
      version.queries.push_back({representation["sql"].as_string(), representation["dialect"].as_string()});
    } else {
      version.other_representations.push_back(representation.to_text());
    }
  }
  if (const auto catalog = json.find("default-catalog")) version.default_catalog = catalog->as_string();
  for (const Json& level : json["default-namespace"].items()) {
    version.default_namespace.levels.push_back(level.as_string());
  }
  return version;
}

ViewMetadata view_from_json(Json json) {
  if (const int32_t version = json["format-version"].as_int32(); version != 1) {
    throw UnsupportedError(formatted("view format version {} is not supported", version));
  }
  ViewMetadata view = {.view_uuid = json["view-uuid"].as_string(),
                       .location = json["location"].as_string(),
                       .current_version_id = json["current-version-id"].as_int32()};
  for (const Json& schema : json["schemas"].items()) view.schemas.push_back(schema_from_json(schema));
  for (const Json& version : json["versions"].items())
    view.versions.push_back(view_version_from_json(version));
  for (const Json& entry : json["version-log"].items()) {
    view.version_log.push_back({entry["timestamp-ms"].as_int64(), entry["version-id"].as_int32()});
  }
  if (const auto properties = json.find("properties")) view.properties = properties->as_properties();
  json.for_each_member([&](std::string_view key, Json value) {
    if (std::ranges::count(kKnownViewKeys, key) == 0) view.other_fields.emplace(key, value.to_text());
  });
  view.schema(view.current_version().schema_id);
  return view;
}

void write_json(JsonWriter& out, const ViewVersion& version) {
  out.begin_object().key("version-id").integer(version.version_id);
  out.key("timestamp-ms").integer(version.timestamp_ms).key("schema-id").integer(version.schema_id);
  out.key("summary").properties(version.summary);
  if (!version.default_catalog.empty()) out.key("default-catalog").string(version.default_catalog);
  out.key("default-namespace").begin_array();
  for (const std::string& level : version.default_namespace.levels) out.string(level);
  out.end_array().key("representations").begin_array();
  for (const ViewQuery& query : version.queries) {
    out.begin_object().key("type").string("sql").key("sql").string(query.sql);
    out.key("dialect").string(query.dialect).end_object();
  }
  for (const std::string& json : version.other_representations) out.raw(json);
  out.end_array().end_object();
}

const ViewVersion& ViewMetadata::current_version() const {
  const auto found = std::ranges::find(versions, current_version_id, &ViewVersion::version_id);
  if (found == versions.end())
    throw CorruptFileError(formatted("the view has no version {}", current_version_id));
  return *found;
}

const Schema& ViewMetadata::schema(int32_t schema_id) const {
  const auto found = std::ranges::find(schemas, schema_id, &Schema::schema_id);
  if (found == schemas.end()) throw CorruptFileError(formatted("the view has no schema {}", schema_id));
  return *found;
}

ViewMetadata parse_view_metadata(std::string_view bytes, std::string_view path) {
  try {
    std::string buffer;
    const JsonDocument document(bytes.starts_with("\x1f\x8b") ? decompress(Codec::kGzip, bytes, buffer)
                                                              : bytes);
    return view_from_json(document.root());
  } catch (...) {
    rethrow_with_context(formatted("cannot read the view metadata {}", path));
  }
}

std::string to_json(const ViewMetadata& metadata) {
  JsonWriter out;
  out.begin_object().key("view-uuid").string(metadata.view_uuid).key("format-version").integer(1);
  out.key("location").string(metadata.location).key("properties").properties(metadata.properties);
  out.key("schemas").begin_array();
  for (const Schema& schema : metadata.schemas) write_json(out, schema);
  out.end_array()
      .key("current-version-id")
      .integer(metadata.current_version_id)
      .key("versions")
      .begin_array();
  for (const ViewVersion& version : metadata.versions) write_json(out, version);
  out.end_array().key("version-log").begin_array();
  for (const ViewLogEntry& entry : metadata.version_log) {
    out.begin_object().key("timestamp-ms").integer(entry.timestamp_ms);
    out.key("version-id").integer(entry.version_id).end_object();
  }
  out.end_array();
  for (const auto& [key, json] : metadata.other_fields) out.key(key).raw(json);
  return out.end_object().finish();
}

}  // namespace bergy
