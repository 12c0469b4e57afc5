// Runs `bergy tree`, which draws a table's files from the catalog down to the data.
#pragma once

#include <memory>
#include <string>

#include "cli/flags.h"

namespace bergy::sql {
class Workspace;
}

namespace bergy::cli {

struct TreeOptions {
  /// A snapshot id, a branch or a tag; the current snapshot if empty.
  std::string snapshot;
  /// Cuts no list short.
  bool all = false;
  /// Shows each file's column statistics.
  bool stats = false;
};

struct TreeFlags {
  CatalogFlags catalog;
  std::string table;
  TreeOptions options;
};

/// Where a table's name is looked up, as SQL does it.
struct NameScope {
  Catalog first_catalog;
  CatalogOpeners other_catalogs;
  /// What USE has chosen; empty for the first catalog and its namespace `default`.
  std::string current_catalog;
  std::string current_namespace;

  /// A workspace of its own, which sees no open transaction's changes.
  std::unique_ptr<sql::Workspace> open() const;
};

void run_tree(const TreeFlags& flags);
void print_tree(const NameScope& scope, const std::string& table_name, const TreeOptions& options);

}  // namespace bergy::cli
