#include "catalog/open.h"

#include <format>

#include "catalog/directory_catalog.h"
#include "catalog/sql/sql_catalog.h"
#include "catalog/sql/sqlite.h"
#include "format/text.h"
#include "storage/paths.h"

namespace bergy::catalog {
namespace {

std::optional<std::string> after_prefix(const std::string& uri, std::string_view prefix) {
  if (!format::to_lower(uri).starts_with(prefix)) return std::nullopt;
  if (uri.size() == prefix.size()) throw InvalidInputError(std::format("the catalog {} needs a path", uri));
  return uri.substr(prefix.size());
}

std::optional<std::string> sqlite_file(const std::string& uri) {
  // PyIceberg's spelling, where a fourth slash makes the path absolute, and JDBC's.
  for (const std::string_view prefix : {"sqlite:///", "sqlite:", "jdbc:sqlite:"}) {
    if (const auto path = after_prefix(uri, prefix)) return storage::absolute_location(*path);
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<table::Catalog> open(const CatalogOptions& options, std::shared_ptr<storage::FileIO> io) {
  const std::string name = options.name.empty() ? "default" : options.name;
  if (const auto folder = after_prefix(options.uri, "dir:")) {
    return make_directory_catalog(name, storage::absolute_location(*folder), std::move(io));
  }
  const std::optional<std::string> file = sqlite_file(options.uri);
  if (!file && !options.uri.empty()) {
    // Only the scheme is shown, since the rest may hold a password.
    const std::string scheme = storage::scheme_of(options.uri);
    const std::string advice = "give sqlite:FILE or dir:FOLDER";
    if (!scheme.empty())
      throw UnsupportedError(std::format("{} catalogs are not supported; {}", scheme, advice));
    throw InvalidInputError(
        std::format("'{}' names no catalog; {}", options.uri.substr(0, options.uri.find(':')), advice));
  }
  const std::string warehouse = storage::absolute_location(
      !options.warehouse.empty() ? options.warehouse
                                 : std::string(file ? storage::parent_of(*file) : "warehouse"));
  return make_sql_catalog(name, open_sqlite(file.value_or(warehouse + "/catalog.db")), warehouse,
                          std::move(io));
}

}  // namespace bergy::catalog
