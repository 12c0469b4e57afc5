#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace bergy::cli {

struct LoadFlags {
  CatalogFlags catalog;
  std::string table;
  std::vector<std::string> files;

  std::vector<std::string> partition_by;
  std::vector<std::string> properties;
  std::vector<std::string> types;
  bool merge_schema = false;
  std::vector<std::string> ignored_columns;
  std::string rejects;
  bool is_dry_run = false;

  std::string format;
  std::string encoding;
  std::string sheet;
  std::string delimiter;
  std::optional<int64_t> header_line;
  std::optional<int64_t> data_line;
  std::optional<int64_t> footer_rows;
  bool trims = false;
  bool keeps_quoted = false;
  std::vector<std::string> columns;
  std::vector<std::string> null_texts;
  std::string date_order;
  std::optional<int> first_year;
  std::string decimal_mark;
  std::string time_unit;

  bool upsert = false;
  std::vector<std::string> keys;
  std::string operation_column;
  std::string ordering_column;
  bool equality_deletes = false;

  std::string branch;
  std::string idempotency_key;
  std::string memory_limit;
};

void run_load(const LoadFlags& flags);

}  // namespace bergy::cli
