// Holds, reads and writes a view's metadata file, with its versions and their SQL.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/definitions.h"

namespace bergy {

struct ViewVersion {
  int32_t version_id = 0;
  int32_t schema_id = 0;
  int64_t timestamp_ms = 0;
  Properties summary;
  std::vector<ViewQuery> queries;
  /// The JSON of representations that are not SQL, written back as it is.
  std::vector<std::string> other_representations;
  std::string default_catalog;
  Namespace default_namespace;
};

struct ViewLogEntry {
  int64_t timestamp_ms = 0;
  int32_t version_id = 0;
};

/// The content of a view's metadata file.
struct ViewMetadata {
  std::string view_uuid;
  std::string location;
  std::vector<Schema> schemas;
  int32_t current_version_id = 0;
  std::vector<ViewVersion> versions;
  std::vector<ViewLogEntry> version_log;
  Properties properties;
  /// Top-level keys that bergy does not know, with their JSON, written back as they are.
  Properties other_fields;

  /// These throw CorruptFileError if the id is not there.
  const ViewVersion& current_version() const;
  const Schema& schema(int32_t schema_id) const;
};

/// Takes JSON or gzipped JSON. `path` is for messages. Throws CorruptFileError or UnsupportedError.
ViewMetadata parse_view_metadata(std::string_view bytes, std::string_view path);
std::string to_json(const ViewMetadata& metadata);

}  // namespace bergy
