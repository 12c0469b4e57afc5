#pragma once

#include <string>

#include "cli/flags.h"

namespace bergy::table {
class Catalog;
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

void run_tree(const TreeFlags& flags);
void print_tree(table::Catalog& catalog, const Identifier& name, const TreeOptions& options);

}  // namespace bergy::cli
