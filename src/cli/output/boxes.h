// Draws rows for people to read: side by side in a box, or one value a line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sql/session/session.h"

namespace bergy::cli {

/// A row, or the names of the columns, as printable text.
using Cells = std::vector<std::string>;

Cells names_of(const std::vector<sql::ResultColumn>& columns);
Cells cells_of(const sql::Row& row);

/// Each method gives whole lines.
struct Box {
  struct Column {
    size_t width = 0;
    bool is_numeric = false;
  };

  std::string top() const { return rule("┌", "┬", "┐"); }
  std::string below_names() const { return rule("├", "┼", "┤"); }
  std::string bottom() const { return rule("└", "┴", "┘"); }
  /// A cell that is wider than its column sticks out. Those beyond the last column are left out.
  std::string line(const Cells& cells) const;
  /// Of a line in which nothing sticks out.
  size_t width() const;

  std::vector<Column> columns;

 private:
  std::string rule(std::string_view left, std::string_view middle, std::string_view right) const;
};

/// A heading with the row's number, from 1, and then a line for each value.
std::string vertical_row(const Cells& names, const Cells& cells, int64_t number);

}  // namespace bergy::cli
