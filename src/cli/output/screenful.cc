#include "cli/output/screenful.h"

#include <algorithm>

#include "base/text.h"
#include "cli/output/display.h"

namespace bergy::cli {
namespace {

/// For the statement above, and the count, the advice and the prompt below.
constexpr size_t kLinesAround = 4;
/// Three rules and the names.
constexpr size_t kLinesOfBox = 4;
constexpr size_t kFewestRows = 3;
/// Less of a text would say too little to be worth its place.
constexpr size_t kNarrowestText = 16;

size_t lines_left(ScreenSize screen, size_t taken) {
  return std::max(screen.lines, taken + kFewestRows) - taken;
}

/// Whether the start of a value says something true of it, which that of a number or a time does not.
bool may_be_cut(const sql::ResultColumn& column) {
  const std::string& type = column.type;
  if (type.ends_with(']')) return true;
  return !column.is_numeric && !type.starts_with("DATE") && !type.starts_with("TIME") && type != "INTERVAL" &&
         type != "BOOLEAN";
}

/// True if it had to.
bool cut_to(std::string& text, size_t width) {
  if (prefix_of_width(text, width).size() == text.size()) return false;
  text = std::string(prefix_of_width(text, std::max<size_t>(width, 1) - 1)) + "…";
  return true;
}

/// How wide a column's cells are, and how narrow it may become.
struct Need {
  size_t whole = 0;
  size_t least = 0;
};

std::vector<Need> needs_of(const std::vector<sql::ResultColumn>& columns, const std::vector<Cells>& rows,
                           size_t screen_width) {
  const auto width_of = [&](const std::string& text) {
    return display_width(prefix_of_width(text, screen_width));
  };
  const Cells names = names_of(columns);
  std::vector<Need> needs;
  for (size_t i = 0; i < columns.size(); ++i) {
    size_t values = 0;
    for (const Cells& row : rows) values = std::max(values, width_of(row[i]));
    const size_t whole = std::max(values, width_of(names[i]));
    needs.push_back({whole, std::max(std::min(whole, kNarrowestText), may_be_cut(columns[i]) ? 0 : values)});
  }
  return needs;
}

/// As many columns as fit at their narrowest. They then share the room that is left.
Box box_within(const std::vector<sql::ResultColumn>& columns, const std::vector<Need>& needs, size_t width) {
  Box box;
  for (size_t i = 0; i < columns.size() && (i == 0 || box.width() <= width); ++i)
    box.columns.push_back({needs[i].least, columns[i].is_numeric});
  if (box.width() > width && box.columns.size() > 1) box.columns.pop_back();
  while (box.width() > width && box.columns[0].width > 1) --box.columns[0].width;

  size_t room = width - std::min(width, box.width());
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (size_t i = 0; i < box.columns.size() && room > 0; ++i) {
      if (box.columns[i].width >= needs[i].whole) continue;
      ++box.columns[i].width;
      --room;
      has_grown = true;
    }
  }
  return box;
}

/// With those that the terminal makes by wrapping.
size_t height_of(const std::string& text, size_t screen_width) {
  size_t height = 0;
  for (const std::string& line : split(std::string_view(text).substr(0, text.size() - 1), '\n'))
    height += (std::max<size_t>(display_width(line), 1) + screen_width - 1) / screen_width;
  return height;
}

}  // namespace

size_t most_rows_on(ScreenSize screen) { return lines_left(screen, kLinesAround + kLinesOfBox); }

Screenful fit_vertically(const std::vector<sql::ResultColumn>& columns, const std::vector<Cells>& rows,
                         ScreenSize screen) {
  const size_t most_lines = lines_left(screen, kLinesAround);
  const Cells names = names_of(columns);
  Screenful shown{.columns = columns.size()};
  size_t lines = 0;
  for (Cells cells : rows) {
    bool is_cut = false;
    for (std::string& cell : cells) is_cut |= cut_to(cell, screen.columns * (most_lines - 2));
    const std::string text = vertical_row(names, cells, static_cast<int64_t>(shown.rows) + 1);
    lines += height_of(text, screen.columns);
    if (lines > most_lines && shown.rows > 0) break;
    shown.text += text;
    shown.has_cut_values |= is_cut;
    ++shown.rows;
  }
  return shown;
}

Screenful fit_table(const std::vector<sql::ResultColumn>& columns, const std::vector<Cells>& rows,
                    bool are_all_rows, ScreenSize screen) {
  const Box box = box_within(columns, needs_of(columns, rows, screen.columns), screen.columns);
  Screenful shown{.text = box.top(), .rows = rows.size(), .columns = box.columns.size()};
  const auto add = [&](Cells cells) {
    for (size_t i = 0; i < box.columns.size(); ++i)
      shown.has_cut_values |= cut_to(cells[i], box.columns[i].width);
    shown.text += box.line(cells);
  };
  add(names_of(columns));
  if (!rows.empty()) shown.text += box.below_names();
  for (const Cells& row : rows) add(row);
  shown.text += box.bottom();

  const bool is_whole = shown.columns == columns.size() && !shown.has_cut_values;
  if (is_whole || !are_all_rows || rows.empty()) return shown;
  Screenful vertical = fit_vertically(columns, rows, screen);
  return vertical.rows == rows.size() ? vertical : shown;
}

}  // namespace bergy::cli
