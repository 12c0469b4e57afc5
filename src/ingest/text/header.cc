// Tells the header from titles above it and from data.
#include <algorithm>
#include <set>
#include <tuple>

#include "base/cursor.h"
#include "base/formatted.h"
#include "base/text.h"
#include "ingest/names.h"
#include "ingest/text/sample.h"
#include "ingest/values/words.h"

namespace bergy::ingest {
namespace {

/// A name may be broken over lines in its cell.
std::string on_one_line(std::string_view name) {
  std::string line;
  for (const char c : name) {
    const bool is_break = c == '\n' || c == '\r';
    if (!is_break || !line.ends_with(' ')) line += is_break ? ' ' : c;
  }
  return line;
}

bool has_value(const SampleRow& row) { return std::ranges::any_of(row.cells, looks_like_value); }

bool starts_as_comment(const SampleRow& row) { return row.cells[0].starts_with('#'); }

struct HeaderFinder {
  const Sample& rows;
  bool is_sheet;
  const ReadOptions& options;
  Place where;
  Notes& notes;
  /// Of the rows that have the usual number of fields.
  size_t most_filled = 0;
  /// Among the rows.
  size_t header_at = 0;
  bool is_sure = false;

  Header find() {
    if (!options.columns.empty() && !options.header_line) return {.names = given_names()};
    if (rows.empty()) {
      throw InvalidInputError(options.header_line
                                  ? formatted("{} has no {} {}", where.file, where.unit, *options.header_line)
                                  : formatted("{} is empty: it has not even a header", where.file));
    }
    const size_t width = usual_width(rows, 1).first;
    for (const SampleRow& row : rows) {
      if (is_sheet || row.cells.size() == width) most_filled = std::max(most_filled, row.filled());
    }
    const std::optional<size_t> known = options.header_line ? 0 : by_table_columns();
    is_sure = known.has_value();
    header_at = known ? *known : by_shape();
    const SampleRow& row = rows[header_at];
    if (row.fault) fail(row, row.fault->problem);
    if (header_at > 0)
      notes.add(formatted("the header is {} {}; those above it are skipped", where.unit, row.line));

    Header header{.row = &row, .names = options.columns.empty() ? own_names() : given_names()};
    if (!options.data_line) header.units = find_units(header.names);
    return header;
  }

  [[noreturn]] void fail(const SampleRow& row, std::string_view problem) const {
    fail_at({where.file, where.unit, row.line}, "", problem);
  }

  static std::string_view cell_at(const SampleRow& row, size_t column) {
    return column < row.cells.size() ? std::string_view(row.cells[column]) : "";
  }

  bool is_used(size_t column, size_t from_row) const {
    return std::any_of(rows.begin() + static_cast<ptrdiff_t>(from_row), rows.end(),
                       [&](const SampleRow& row) { return !cell_at(row, column).empty(); });
  }

  /// Whether most cells below the row are numbers or dates.
  bool is_typed_below(size_t index, size_t column) const {
    int lead = 0;
    for (size_t i = index + 1; i < rows.size(); ++i) {
      const std::string_view cell = cell_at(rows[i], column);
      if (!cell.empty() && !is_usual_null(cell)) lead += looks_like_value(cell) ? 1 : -1;
    }
    return lead > 0;
  }

  /// Words above numbers or dates.
  bool heads_values(size_t index) const {
    const SampleRow& row = rows[index];
    if (has_value(row) || std::ranges::any_of(row.cells, is_usual_null)) return false;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      if (!row.cells[column].empty() && is_typed_below(index, column)) return true;
    }
    return false;
  }

  /// Whether the header's cell is an address or a boolean, recurs below, or is a code like the next: `A-17`.
  bool resembles_rows(size_t column) const {
    const std::string_view cell = cell_at(rows[header_at], column);
    const auto below = std::span(rows).subspan(header_at + 1);
    if (cell.empty() || below.empty()) return false;
    const std::string_view next = cell_at(below[0], column);
    const auto both_have = [&](std::string_view part) {
      return cell.find(part) < cell.size() && next.find(part) < next.size();
    };
    const auto masked = [](char c) { return is_digit(c) ? '0' : c; };
    const auto repeats = [&](const SampleRow& row) {
      return cell_at(row, column) == cell && row.cells != rows[header_at].cells;
    };
    return both_have("@") || both_have("://") || scan_boolean(cell) ||
           std::ranges::count_if(below, repeats) > 1 ||
           (cell != next && std::ranges::equal(cell, next, {}, masked, masked));
  }

  size_t matches_in(const SampleRow& row) const {
    return static_cast<size_t>(std::ranges::count(mark_names(options.table_columns, row.cells), true));
  }

  /// The first row that names the most of the table's columns, if only titles are above it.
  std::optional<size_t> by_table_columns() const {
    std::optional<size_t> best;
    size_t most_matches = 0;
    for (size_t i = 0; i < rows.size() && !options.table_columns.empty(); ++i) {
      const SampleRow& row = rows[i];
      const size_t matches = matches_in(row);
      if (matches > most_matches && 2 * matches > row.filled())
        std::tie(best, most_matches) = std::pair(i, matches);
      if (row.filled() >= most_filled && !starts_as_comment(row)) break;
    }
    if (best && 2 * rows[*best].filled() <= most_filled) return std::nullopt;
    return best;
  }

  bool is_above_header(size_t index) const {
    const SampleRow& row = rows[index];
    const size_t filled = row.filled();
    if (index + 1 == rows.size() || (filled == most_filled && !starts_as_comment(row))) return false;
    if (2 * filled <= most_filled || (starts_as_comment(row) && filled != most_filled)) return true;
    // Such as `Exported,2026-03-02`.
    if (filled == 2 && filled < most_filled && has_value(row)) return true;
    return filled <= most_filled && rows[index + 1].filled() == most_filled && heads_values(index + 1);
  }

  size_t by_shape() const {
    size_t index = 0;
    while (is_above_header(index)) ++index;
    if (index == 0) return 0;
    const SampleRow& row = rows[index];
    if (has_value(row)) return starts_as_comment(rows[0]) || row.follows_empty_row ? index : 0;

    const auto is_surely_title = [&](const SampleRow& title) {
      const bool is_padded = is_sheet || title.cells.size() == row.cells.size();
      return starts_as_comment(title) || (is_padded && title.filled() == 1 && most_filled > 2);
    };
    if (heads_values(index) || row.follows_empty_row ||
        std::ranges::all_of(std::span(rows).first(index), is_surely_title)) {
      return index;
    }
    fail(rows[0], formatted("this may be a title above the header on {0} {1}, or the header; pass "
                            "`options.header_line = {1}` or `options.header_line = {2}`",
                            where.unit, row.line, rows[0].line));
  }

  /// A sheet's table need not start in its first column.
  Names given_names() const {
    size_t margin = 0;
    while (is_sheet && !rows.empty() && !is_used(margin, header_at)) ++margin;
    Names names(margin);
    names.insert(names.end(), options.columns.begin(), options.columns.end());
    return names;
  }

  Names own_names() const {
    const SampleRow& row = rows[header_at];
    const bool has_proof = is_sure || heads_values(header_at);
    const std::string headless_advice = formatted(
        "pass `options.columns = NAME,...` if the file has no header, or `options.header_line = {}` if this "
        "is it",
        row.line);
    Names names;
    std::set<std::string> seen;
    for (const std::string& cell : row.cells) {
      if (!is_valid_utf8(cell) || cell.find('\0') != std::string::npos) {
        fail(row, formatted("{} is not UTF-8 text; name the file's `options.encoding`, such as windows-1252, "
                            "or its `options.format`",
                            quote_value(cell)));
      }
      if (!is_sure && (looks_like_value(cell) || (!has_proof && resembles_rows(names.size())))) {
        fail(row,
             formatted("{} looks like a value, not a column name; {}", quote_value(cell), headless_advice));
      }
      const bool needs_name = cell.empty() && is_used(names.size(), header_at + 1);
      names.push_back(needs_name ? name_for_unnamed(names.size()) : on_one_line(cell));
      if (!names.back().empty() && !seen.insert(to_lower(names.back())).second) {
        fail(row,
             formatted("the header has the column {} twice; name the columns with `options.header_line = {}` "
                       "`options.columns = NAME,...`",
                       quote_value(names.back()), row.line));
      }
    }
    if (!has_proof && !options.table_columns.empty() && matches_in(row) == 0)
      fail(row, "this names none of the table's columns; " + headless_advice);
    if (!has_proof && header_at + 1 < rows.size())
      notes.add(formatted("{} {} is taken for the header; if there is none, pass `options.columns`",
                          where.unit, row.line));
    if (!is_sheet) fit_to_rows(names);
    return names;
  }

  /// pandas and R leave the name of the first column out.
  std::string name_for_unnamed(size_t column) const {
    const SampleRow& row = rows[header_at];
    if (!is_sure && (column > 0 || row.filled() + 1 < row.cells.size())) {
      fail(row, formatted(
                    "column {} has no name; pass `options.header_line = N` if the header is further down, or "
                    "`options.header_line = {}` if this is it",
                    column + 1, row.line));
    }
    std::string name = formatted("column_{}", column + 1);
    notes.add(formatted("column {} has no name, and is called {}", column + 1, name));
    return name;
  }

  /// Some programs end each row with a delimiter and not the header, or the reverse.
  void fit_to_rows(Names& names) const {
    const auto data = std::span(rows).subspan(header_at + 1);
    if (data.empty() || names.size() < 2) return;
    const size_t width = data[0].cells.size();
    if (!std::ranges::all_of(data, [&](const SampleRow& row) { return row.cells.size() == width; })) return;
    if (width + 1 == names.size() && names.back().empty()) names.pop_back();
    if (width == names.size() + 1 && data.size() > 1 && !is_used(width - 1, header_at)) {
      names.emplace_back();
      notes.add("the rows end with a delimiter");
    }
  }

  std::optional<std::pair<int64_t, size_t>> find_units(const Names& names) const {
    if (header_at + 3 >= rows.size() || most_filled < 2 || has_value(rows[header_at + 1]))
      return std::nullopt;
    const SampleRow& row = rows[header_at + 1];
    std::vector<size_t> above_values;
    for (size_t column = 0; column < std::min(names.size(), row.cells.size()); ++column) {
      const std::string& cell = row.cells[column];
      const bool is_word = !cell.empty() && !is_null_word(cell, options.null);
      if (is_word && !names[column].empty() && is_typed_below(header_at + 1, column))
        above_values.push_back(column);
    }
    // A table's own types refuse the row in any case.
    const bool is_plain = above_values.size() > 1 && options.table_columns.empty();
    if (above_values.empty() || (above_values.size() < row.filled() && !is_plain)) return std::nullopt;
    return std::pair(row.line, above_values[0]);
  }
};

}  // namespace

Header find_header(const Sample& sample, bool is_sheet, const ReadOptions& options, Place where,
                   Notes& notes) {
  return HeaderFinder{sample, is_sheet, options, where, notes}.find();
}

}  // namespace bergy::ingest
