// Turns a JSON text, or a PostgreSQL array, into cells without losing a digit.
#pragma once

#include <memory>
#include <string_view>

#include "ingest/cell.h"
#include "ingest/limits.h"

namespace bergy::ingest {

/// Parses JSON into cells, keeping each number's digits. One thread at a time.
class JsonParser {
 public:
  explicit JsonParser(size_t most_values = Limits(0).json_values, bool reads_plain_values = false);
  ~JsonParser();

  /// Takes an object or an array. The cell lasts until the next call. Throws CellError.
  Cell& parse(std::string_view text);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// From PostgreSQL's `{a,"b c",NULL}`. Nothing if the text is something else.
std::optional<std::string> array_as_json(std::string_view text);

}  // namespace bergy::ingest
