// Reads named catalogs from bergy's and PyIceberg's files and environment variables.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "bergy/definitions.h"

namespace bergy {

/// Whether the options say where the catalog is. No configured property may then apply, or its credentials
/// would go to another server. Beside a name, a warehouse says only where tables go.
bool says_where_catalog_is(const CatalogOptions& options, bool has_name);

/// The named catalogs of bergy's configuration and of PyIceberg's.
struct CatalogConfiguration {
  /// From PyIceberg's file, its variables, bergy's file and its variables; the later wins for each property.
  /// Throws InvalidInputError, naming the file and line.
  static CatalogConfiguration load();

  /// Throws NotFoundError if there is no such catalog and `overrides` describe none.
  CatalogOptions options_for(const std::string& name, const Properties& overrides = {}) const;
  bool has(const std::string& name) const;

  /// By name in lower case.
  std::map<std::string, CatalogOptions> catalogs;
  /// Only bergy's own configuration sets this: a script that is run without flags must not reach a shared
  /// catalog just because PyIceberg knows one.
  std::string default_catalog;
  /// What the files set beside their catalogs. `options_for` warns of these.
  std::set<std::string> ignored_keys;
};

struct SqlCatalogDescription {
  /// Absolute; empty if it has none.
  std::string warehouse;
  /// Of a SQLite database.
  std::string file;
  /// All that have anything in its database.
  std::set<std::string> catalog_names;
};

/// Nothing if the options describe another kind of catalog. It reads the database, and creates nothing.
std::optional<SqlCatalogDescription> describe_sql_catalog(const CatalogOptions& options);

}  // namespace bergy
