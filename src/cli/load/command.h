// Runs `bergy load`, which puts files' rows into a table in one commit.
#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"
#include "cli/load/read_flags.h"
#include "cli/load/upsert_flags.h"

namespace bergy::cli {

struct LoadFlags {
  CatalogFlags catalog;
  std::string table;
  std::vector<std::string> files;

  std::vector<std::string> partition_by;
  std::vector<std::string> properties;
  std::vector<std::string> types;
  bool merge_schema = false;
  bool only_new_files = false;
  bool overwrites = false;
  std::string replace_where;
  std::string rejects;
  bool is_dry_run = false;

  ReadFlags read;
  UpsertFlags upsert;

  std::string branch;
  std::string idempotency_key;
};

void run_load(const LoadFlags& flags);

}  // namespace bergy::cli
