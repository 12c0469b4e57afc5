// Runs `bergy load`, which puts files' rows into a table in one commit.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bergy/load.h"
#include "cli/flags.h"

namespace bergy::cli {

struct LoadFlags {
  CatalogFlags catalog;
  std::string table;
  std::vector<std::string> files;

  /// What needs no parsing is put straight into these two, with its lists not yet split at commas.
  LoadOptions options;
  UpsertOptions upsert;
  /// By their option's name, those that the library parses. Empty if not given.
  std::map<std::string, std::string> words;

  std::vector<std::string> partition_by;
  std::vector<std::string> properties;
  std::vector<std::string> types;
  std::vector<std::string> rename_keys;
  std::string replace_where;
  bool is_upsert = false;
  bool rewrites_unchanged = false;
};

LoadOptions load_options(const LoadFlags& flags);

void run_load(const LoadFlags& flags);

}  // namespace bergy::cli
