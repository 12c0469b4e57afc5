#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ingest/cell.h"
#include "ingest/notes.h"
#include "ingest/read_options.h"
#include "ingest/text/sample.h"

namespace bergy::ingest {

struct Header {
  /// Null if the file has none.
  const SampleRow* row = nullptr;
  /// One for each field of a row; empty for a field that must be empty too.
  std::vector<std::string> names;
  /// The first row of data, if it looks like one of units, and the column that shows it.
  std::optional<std::pair<int64_t, size_t>> units;
};

/// Tells the header from titles above it. `where` has the file and the unit of lines.
/// Throws InvalidInputError, with the option that settles it, if the rows do not say which it is.
Header find_header(const Sample& sample, bool is_sheet, const ReadOptions& options, Place where,
                   Notes& notes);

}  // namespace bergy::ingest
