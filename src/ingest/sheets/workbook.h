// Lists an xlsx file's sheets, and reads their cells with their shared strings and styles.
#pragma once

#include <cstdint>
#include <deque>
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

/// Both are from 1.
struct CellAddress {
  int64_t row = 0;
  int64_t column = 0;

  auto operator<=>(const CellAddress&) const = default;
};

struct SheetHandlers {
  /// For each cell that is not empty, row by row from the left.
  std::function<void(CellAddress, const SheetValue&)> cell;
  /// After the cells, for each range that is merged over several rows, such as `A3:A5`. May be null.
  std::function<void(std::string_view range, CellAddress first, int64_t last_row)> merged;
  /// As in XmlHandlers.
  std::function<bool()> has_enough;
};

/// An xlsx file. Its shared strings stay in memory, and its sheets are streamed.
/// Errors lack the file's name.
class Workbook {
 public:
  /// `most_bytes` is as for a Package.
  Workbook(const SourceFile& file, size_t most_bytes);

  /// Without the sheets that are charts.
  const std::vector<Sheet>& sheets() const { return sheets_; }
  void read(const Sheet& sheet, const SheetHandlers& handlers) const;

 private:
  struct CellReader;

  void read_sheet_list(const std::string& part);
  void read_styles(const std::string& part);

  Package package_;
  std::vector<Sheet> sheets_;
  bool counts_from_1904_ = false;
  std::deque<std::string> strings_;
  /// By a cell's style.
  std::vector<NumberFormat> formats_;
};

}  // namespace bergy::ingest
