// Receives a result as finished lines of text, which is many times quicker than cell by cell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/session/session.h"

namespace bergy::sql {

/// What surrounds a row's cells.
struct LineLayout {
  /// One for each column.
  std::vector<std::string> before_cells;
  std::string after_row;
};

/// With CellFormat::kText the cells are fields of CSV: NULL is nothing, and the empty string is `""`. With
/// kJson, NULL is `null`.
class LineHandler : public ResultHandler {
 public:
  /// Asked after `begin`. It must not change from then on.
  virtual const LineLayout& layout() const = 0;
  /// One or more whole rows, on the statement's thread.
  virtual void lines(std::string_view text) = 0;

  void rows(std::vector<Row> rows) final;
};

}  // namespace bergy::sql
