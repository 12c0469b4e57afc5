// A table as Glue holds it. An update replaces all of it, so what others wrote there must be sent back.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "bergy/engine/metastore.h"

namespace bergy::catalog {

/// Members of an object that bergy sends back as they came.
class JsonMembers {
 public:
  JsonMembers() = default;
  JsonMembers(Json object, std::initializer_list<std::string_view> keys);

  /// Into an object that is open.
  void write(JsonWriter& out) const;

 private:
  Properties texts_;
};

struct GlueColumn {
  std::string name;
  std::string type;
  std::string comment;
  Properties parameters;
};

struct GlueTable {
  CatalogEntry entry;
  std::string version_id;
  /// A resource link: another name for a table that lies elsewhere.
  bool is_link = false;
  std::string description;
  Properties parameters;
  JsonMembers others;

  std::string location;
  std::vector<std::string> additional_locations;
  std::vector<GlueColumn> columns;
  JsonMembers other_storage;

  static GlueTable parse(const Namespace& parent, Json json);
  /// Makes it point to the swap's table, and describe that as Java's IcebergToGlueConverter does.
  void describe(const PointerSwap& swap);
  /// As a `TableInput`.
  void write_input(JsonWriter& out) const;
};

}  // namespace bergy::catalog
