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
  /// With `takes_shortcuts`, cells get their plain values, and are used again for a text of the same pattern.
  /// The caller must then leave them as they are, and give only UTF-8.
  explicit JsonParser(size_t most_values = Limits(0).json_values, bool takes_shortcuts = false);
  ~JsonParser();

  /// Takes an object or an array. The cell lasts until the next call, if the text does. Throws CellError.
  Cell& parse(std::string_view text);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// From PostgreSQL's `{a,"b c",NULL}`. Nothing if the text is something else.
std::optional<std::string> array_as_json(std::string_view text);

}  // namespace bergy::ingest
