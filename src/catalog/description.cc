#include "catalog/description.h"

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"
#include "catalog/rest/services.h"

namespace bergy::catalog {
namespace {

/// Such as `sql`, also for the name of a class. Nothing if the properties give no type.
std::optional<std::string> type_word(const Properties& properties) {
  const auto type = first_property(properties, {"type", "catalog-impl", "py-catalog-impl"});
  if (!type) return std::nullopt;
  std::string word = to_lower(type->substr(type->rfind('.') + 1));
  if (word.ends_with("catalog")) word.resize(word.size() - std::string_view("catalog").size());
  return word == "inmemory" ? "in-memory" : word;
}

}  // namespace

Description::Description(const CatalogOptions& options)
    : name(options.name.empty() ? "default" : options.name), properties(options.properties) {
  if (!options.uri.empty()) properties["uri"] = options.uri;
  if (!options.warehouse.empty()) properties["warehouse"] = options.warehouse;
  uri = string_property(properties, "uri", "");
  warehouse = string_property(properties, "warehouse", "");
  if (uri.empty() && type_word(properties) == "in-memory") uri = "sqlite::memory:";
}

CatalogKind Description::kind() const {
  if (const std::optional<std::string> word = type_word(properties)) {
    if (word == "sql" || word == "jdbc" || word == "in-memory") return CatalogKind::kSql;
    if (word == "hadoop" || word == "directory") return CatalogKind::kDirectory;
    if (word == "rest") return CatalogKind::kRest;
    if (word == "glue") return CatalogKind::kGlue;
    if (word == "hive") return CatalogKind::kHive;
    throw UnsupportedError(formatted(
        "catalogs of the type {} are not supported; there are sql, in-memory, directory, rest, glue and hive",
        *word));
  }
  const std::string scheme = to_lower(uri.substr(0, uri.find(':')));
  if (scheme == "dir") return CatalogKind::kDirectory;
  if (scheme == "http" || scheme == "https" || rest::names_table_bucket(properties))
    return CatalogKind::kRest;
  if (scheme == "glue") return CatalogKind::kGlue;
  return scheme == "thrift" ? CatalogKind::kHive : CatalogKind::kSql;
}

std::string Description::absolute_warehouse() const {
  return warehouse.empty() ? "" : absolute_location(warehouse);
}

bool is_postgres(const std::string& uri) {
  const std::string lower = to_lower(uri);
  return lower.starts_with("postgres") || lower.starts_with("jdbc:postgresql:");
}

}  // namespace bergy::catalog
