#include "ingest/sheets/xlsx.h"

#include <algorithm>
#include <format>
#include <map>

#include "format/errors.h"
#include "format/text.h"
#include "ingest/sheets/workbook.h"
#include "ingest/text/csv.h"

namespace bergy::ingest {
namespace {

/// From the least likely to be wanted.
enum class SheetContent : uint8_t { kNothing, kOneColumn, kTable };

SheetContent content_of(const Workbook& workbook, const Sheet& sheet) {
  constexpr size_t kPeekedRows = 100;
  std::map<int64_t, int> cells_by_row;
  workbook.read(sheet, {.cell = [&](int64_t row, int64_t, const SheetValue&) { ++cells_by_row[row]; },
                        .has_enough = [&] { return cells_by_row.size() > kPeekedRows; }});
  if (cells_by_row.empty()) return SheetContent::kNothing;
  const bool has_columns = std::ranges::any_of(cells_by_row, [](const auto& row) { return row.second > 1; });
  return has_columns ? SheetContent::kTable : SheetContent::kOneColumn;
}

std::string list_sheets(const std::vector<Sheet>& sheets) {
  std::vector<std::string> names;
  for (const Sheet& sheet : sheets) names.push_back(quote_value(sheet.name));
  return format::join(names, ", ");
}

Sheet find_sheet(const std::vector<Sheet>& sheets, const std::string& wanted) {
  for (const Sheet& sheet : sheets) {
    if (format::equals_ignoring_case(sheet.name, wanted)) return sheet;
  }
  const int64_t position = format::parse_integer(wanted).value_or(0);
  if (position >= 1 && position <= std::ssize(sheets)) return sheets[static_cast<size_t>(position - 1)];
  throw InvalidInputError(
      std::format("it has no sheet {}, only {}", quote_value(wanted), list_sheets(sheets)));
}

/// The only one that shows a table. The others may be hidden, empty, or notes in one column.
Sheet choose_sheet(const Workbook& workbook) {
  if (workbook.sheets().size() == 1) return workbook.sheets()[0];
  std::map<SheetContent, std::vector<Sheet>> by_content;
  for (const Sheet& sheet : workbook.sheets()) {
    by_content[sheet.is_hidden ? SheetContent::kNothing : content_of(workbook, sheet)].push_back(sheet);
  }
  const std::vector<Sheet>& likeliest = by_content.rbegin()->second;
  if (likeliest.size() == 1) return likeliest[0];
  throw InvalidInputError(
      std::format("it has the sheets {}; choose one with --sheet", list_sheets(likeliest)));
}

/// Writes cells in kSheetDialect, each row on the line of its number.
class SheetWriter {
 public:
  explicit SheetWriter(const ByteSink& sink) : sink_(sink) {}

  void add(int64_t row, int64_t column, const SheetValue& value) {
    constexpr size_t kBufferBytes = size_t{256} << 10;
    if (row > row_) column_ = 1;
    text_.append(static_cast<size_t>(row - std::exchange(row_, row)), kSheetDialect.line_end);
    text_.append(static_cast<size_t>(column - std::exchange(column_, column)), kSheetDialect.delimiter);
    if (value.is_error) text_ += kSheetErrorMark;
    if (value.is_text) text_ += '"';
    for (const char c : value.text) {
      if (value.is_text || c >= ' ') text_.append(c == '"' ? 2 : 1, c);
    }
    if (value.is_text) text_ += '"';
    if (text_.size() > kBufferBytes) flush();
  }

  void flush() {
    sink_(text_);
    text_.clear();
  }

 private:
  const ByteSink& sink_;
  std::string text_;
  int64_t row_ = 1;
  int64_t column_ = 1;
};

/// Cells that are merged over several rows.
struct MergedRows {
  std::string range;
  int64_t last_row = 0;
};

/// Returns the lowest such range.
MergedRows convert_sheet(SourceFile& file, const ReadOptions& options, const std::function<void()>& tick) {
  const Workbook workbook(file);
  const Sheet sheet =
      options.sheet.empty() ? choose_sheet(workbook) : find_sheet(workbook.sheets(), options.sheet);
  if (options.sheet.empty() && workbook.sheets().size() > 1) {
    file.notes().add(std::format("of the sheets {}, only {} is read; --sheet names another",
                                 list_sheets(workbook.sheets()), quote_value(sheet.name)));
  }
  MergedRows lowest;
  const auto note_merged = [&](std::string_view range, int64_t first_row, int64_t last_row) {
    if (last_row > first_row && last_row > lowest.last_row) lowest = {std::string(range), last_row};
  };
  file.replace_bytes([&](const ByteSink& sink) {
    SheetWriter writer(sink);
    workbook.read(
        sheet,
        {.cell = std::bind_front(&SheetWriter::add, &writer), .merged = note_merged, .has_enough = [&] {
           tick();
           return false;
         }});
    writer.flush();
  });
  return lowest;
}

}  // namespace

std::unique_ptr<TextFormat> open_xlsx(SourceFile& file, const ReadOptions& options,
                                      const std::function<void()>& tick) {
  MergedRows merged;
  try {
    merged = convert_sheet(file, options, tick);
  } catch (const Error&) {
    format::rethrow_with_context(std::format("cannot read {} as xlsx", file.name()));
  }
  std::unique_ptr<TextFormat> text = open_sheet_text(file, options);
  if (merged.last_row >= text->layout().first_line) {
    file.notes().add(std::format("of merged cells such as {}, only the first has the value", merged.range));
  }
  return text;
}

}  // namespace bergy::ingest
