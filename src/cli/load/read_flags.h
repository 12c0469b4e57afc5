// Turns the flags about a file's format and spelling into the loader's options.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ingest/read_options.h"

namespace bergy::cli {

/// The flags of `bergy load` that say how to read its files.
struct ReadFlags {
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
  std::vector<std::string> ignored_columns;
  std::string quote;
  std::string escape;
  std::string totals;
  bool fills_merged = false;
  bool has_percentages = false;
  std::string file_column;
  bool has_no_folder_columns = false;
  std::vector<std::string> renamed_keys;
  std::vector<std::string> source_tables;
};

ingest::ReadOptions read_options(const ReadFlags& flags);

}  // namespace bergy::cli
