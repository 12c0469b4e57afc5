#include "cli/output/boxes.h"

#include <algorithm>

#include "base/formatted.h"
#include "cli/output/display.h"

namespace bergy::cli {
namespace {

std::string padding_for(std::string_view text, size_t width) {
  return std::string(width - std::min(width, display_width(text)), ' ');
}

}  // namespace

Cells names_of(const std::vector<sql::ResultColumn>& columns) {
  Cells names;
  names.reserve(columns.size());
  for (const sql::ResultColumn& column : columns) names.push_back(printable(column.name));
  return names;
}

Cells cells_of(const sql::Row& row) {
  Cells cells;
  cells.reserve(row.size());
  for (const std::optional<std::string>& cell : row) cells.push_back(cell ? printable(*cell) : "NULL");
  return cells;
}

std::string Box::line(const Cells& cells) const {
  std::string text;
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::string padding = padding_for(cells[i], columns[i].width);
    text.append("│ ").append(columns[i].is_numeric ? padding + cells[i] : cells[i] + padding).append(" ");
  }
  return text + "│\n";
}

size_t Box::width() const {
  size_t total = 1;
  for (const Column& column : columns) total += column.width + 3;
  return total;
}

std::string Box::rule(std::string_view left, std::string_view middle, std::string_view right) const {
  std::string text;
  for (size_t i = 0; i < columns.size(); ++i) {
    text += i == 0 ? left : middle;
    for (size_t n = 0; n < columns[i].width + 2; ++n) text += "─";
  }
  return text.append(right).append("\n");
}

std::string vertical_row(const Cells& names, const Cells& cells, int64_t number) {
  size_t width = 0;
  for (const std::string& name : names) width = std::max(width, display_width(name));
  std::string text = formatted("── row {} ──\n", number);
  for (size_t i = 0; i < names.size(); ++i)
    text.append(names[i]).append(padding_for(names[i], width)).append(" │ ").append(cells[i]).append("\n");
  return text;
}

}  // namespace bergy::cli
