#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ingest/sheets/number_formats.h"
#include "ingest/sheets/package.h"

namespace bergy::ingest {

struct Sheet {
  std::string name;
  std::string part;
  bool is_hidden = false;
};

struct SheetHandlers {
  /// For each cell that is not empty, row by row from the left. Both numbers are from 1.
  std::function<void(int64_t row, int64_t column, const SheetValue&)> cell;
  /// For each merged range, such as `A3:A5`. May be null.
  std::function<void(std::string_view range, int64_t first_row, int64_t last_row)> merged;
  /// As in XmlHandlers.
  std::function<bool()> has_enough;
};

/// An xlsx file. Its shared strings stay in memory, and its sheets are streamed.
/// Errors are CorruptFileError or UnsupportedError, without the file's name.
class Workbook {
 public:
  explicit Workbook(const SourceFile& file);

  /// Without the sheets that are charts.
  const std::vector<Sheet>& sheets() const { return sheets_; }
  void read(const Sheet& sheet, const SheetHandlers& handlers) const;

 private:
  class CellReader;

  void read_sheet_list(const std::string& part);
  void read_strings(const std::string& part);
  void read_styles(const std::string& part);

  Package package_;
  std::vector<Sheet> sheets_;
  bool counts_from_1904_ = false;
  std::vector<std::string> strings_;
  /// By a cell's style.
  std::vector<NumberFormat> formats_;
};

}  // namespace bergy::ingest
