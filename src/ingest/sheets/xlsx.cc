#include "ingest/sheets/xlsx.h"

#include <algorithm>
#include <map>

#include "base/errors.h"
#include "base/formatted.h"
#include "base/text.h"
#include "ingest/limits.h"
#include "ingest/sheets/workbook.h"
#include "ingest/text/csv.h"

namespace bergy::ingest {
namespace {

/// From the least likely to be wanted.
enum class SheetContent : uint8_t { kNothing, kOneColumn, kTable };

SheetContent content_of(const Workbook& workbook, const Sheet& sheet) {
  constexpr size_t kPeekedRows = 100;
  std::map<int64_t, int> cells_by_row;
  workbook.read(sheet, {.cell = [&](CellAddress at, const SheetValue&) { ++cells_by_row[at.row]; },
                        .has_enough = [&] { return cells_by_row.size() > kPeekedRows; }});
  if (cells_by_row.empty()) return SheetContent::kNothing;
  const bool has_columns = std::ranges::any_of(cells_by_row, [](const auto& row) { return row.second > 1; });
  return has_columns ? SheetContent::kTable : SheetContent::kOneColumn;
}

std::string list_sheets(const std::vector<Sheet>& sheets) {
  std::vector<std::string> names;
  for (const Sheet& sheet : sheets) names.push_back(quote_value(sheet.name));
  return join(names, ", ");
}

Sheet find_sheet(const std::vector<Sheet>& sheets, const std::string& wanted) {
  for (const Sheet& sheet : sheets) {
    if (equals_ignoring_case(sheet.name, wanted)) return sheet;
  }
  const int64_t position = parse_integer(wanted).value_or(0);
  if (position >= 1 && position <= std::ssize(sheets)) return sheets[static_cast<size_t>(position - 1)];
  throw InvalidInputError(formatted("it has no sheet {}, only {}", quote_value(wanted), list_sheets(sheets)));
}

/// Unless one is named, those that show a table. The others may be hidden, empty, or notes in one column.
std::vector<Sheet> choose_sheets(const Workbook& workbook, const std::string& wanted) {
  if (!wanted.empty() && wanted != "*") return {find_sheet(workbook.sheets(), wanted)};
  if (workbook.sheets().size() == 1) return workbook.sheets();
  std::map<SheetContent, std::vector<Sheet>> by_content;
  for (const Sheet& sheet : workbook.sheets()) {
    by_content[sheet.is_hidden ? SheetContent::kNothing : content_of(workbook, sheet)].push_back(sheet);
  }
  const std::vector<Sheet>& likeliest = by_content.rbegin()->second;
  if (likeliest.size() == 1 || !wanted.empty()) return likeliest;
  throw InvalidInputError(
      formatted("it has the sheets {}; choose one with `options.sheet`, or all with `options.sheet = '*'`",
                list_sheets(likeliest)));
}

/// Writes cells in kSheetDialect, each row on the line of its number.
struct SheetWriter {
  const ByteSink& sink;
  /// The last row of each merged range that is to be filled, by its first cell.
  std::map<CellAddress, int64_t> merged;
  /// By column, the same with the value, for those that have begun.
  std::map<int64_t, std::pair<int64_t, SheetValue>> filling;
  size_t written = 0;
  CellAddress at{1, 1};

  void add(CellAddress next, const SheetValue& value) {
    if (next.row > at.row) fill_up_to({at.row, INT64_MAX});
    fill_up_to(next);
    write(next, value);
    if (const auto range = merged.find(next); range != merged.end())
      filling[next.column] = {range->second, value};
  }

  void fill_up_to(CellAddress end) {
    for (auto range = filling.upper_bound(end.row == at.row ? at.column : 0);
         range != filling.end() && range->first < end.column; ++range) {
      if (const auto& [last_row, value] = range->second; last_row >= end.row)
        write({end.row, range->first}, value);
    }
  }

  void write(CellAddress next, const SheetValue& value) {
    std::string text(static_cast<size_t>(next.row - at.row), kSheetDialect.line_end);
    text.append(static_cast<size_t>(next.column - (next.row > at.row ? 1 : at.column)),
                kSheetDialect.delimiter);
    at = next;
    if (value.is_error) text += kSheetErrorMark;
    if (value.is_text) text += '"';
    for (const char c : value.text) {
      if (value.is_text || c >= ' ') text.append(c == '"' ? 2 : 1, c);
    }
    if (value.is_text) text += '"';
    written += text.size();
    if (written > kMostSheetBytes)
      throw InvalidInputError(formatted("a sheet has more than {} MiB of text", kMostSheetBytes >> 20));
    sink(text);
  }
};

SourceFile sheet_as_text(const Workbook& workbook, const Sheet& sheet, std::string name, bool fills_merged,
                         const std::function<void()>& tick) {
  const auto has_enough = [&] {
    tick();
    return false;
  };
  std::string example;
  const auto write = [&](const ByteSink& sink) {
    SheetWriter writer{sink};
    const auto merged = [&](std::string_view range, CellAddress first, int64_t last_row) {
      example = range;
      if (fills_merged) writer.merged[first] = last_row;
    };
    if (fills_merged) workbook.read(sheet, {[](CellAddress, const SheetValue&) {}, merged, has_enough});
    workbook.read(sheet, {std::bind_front(&SheetWriter::add, &writer), merged, has_enough});
    writer.fill_up_to({writer.at.row, INT64_MAX});
  };
  SourceFile file(std::move(name), spool_pieces(write));
  if (!example.empty() && !fills_merged)
    file.notes().add(
        formatted("of merged cells such as {}, only the first has the value; `options.fill_merged` gives it "
                  "to each row",
                  example));
  return file;
}

}  // namespace

std::vector<SourceFile> sheets_as_text(const SourceFile& file, const ReadOptions& options,
                                       const std::function<void()>& tick) {
  try {
    const Workbook workbook(file, Limits(options.memory_limit).workbook_bytes);
    const std::vector<Sheet> sheets = choose_sheets(workbook, options.sheet);
    std::vector<SourceFile> texts;
    for (const Sheet& sheet : sheets) {
      const std::string name = file.name() + (options.sheet == "*" ? "[" + sheet.name + "]" : "");
      texts.push_back(sheet_as_text(workbook, sheet, name, options.fill_merged, tick));
    }
    if (sheets.size() < workbook.sheets().size() && (options.sheet.empty() || options.sheet == "*")) {
      texts[0].notes().add(formatted("of the sheets {}, only {} {} read; `options.sheet` names another",
                                     list_sheets(workbook.sheets()), list_sheets(sheets),
                                     sheets.size() == 1 ? "is" : "are"));
    }
    return texts;
  } catch (const Error&) {
    rethrow_with_context(formatted("cannot read {} as xlsx", file.name()));
  }
}

}  // namespace bergy::ingest
