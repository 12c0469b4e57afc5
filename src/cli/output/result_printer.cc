#include "cli/output/result_printer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/formatted.h"
#include "base/json.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "sql/results/lines.h"

namespace bergy::cli {
namespace {

/// Prints the result of one statement as it comes.
template <typename Handler>
class ResultPrinter : public Handler {
 public:
  void plan(const std::string& text) override { print_result(text.ends_with('\n') ? text : text + "\n"); }
};

/// Boxes the rows. The first of them decide the widths; a longer value further down is never cut.
class TablePrinter final : public ResultPrinter<sql::ResultHandler> {
 public:
  void begin(const std::vector<sql::ResultColumn>& columns) override {
    columns_ = columns;
    widths_.resize(columns.size());
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const sql::ResultColumn& column : columns) names.push_back(printable(column.name));
    hold(std::move(names));
  }

  void rows(std::vector<sql::Row> rows) override {
    for (const sql::Row& row : rows) {
      std::vector<std::string> cells;
      cells.reserve(row.size());
      for (const std::optional<std::string>& cell : row) cells.push_back(cell ? printable(*cell) : "NULL");
      hold(std::move(cells));
      ++row_count_;
    }
    if (row_count_ >= kRowsThatDecideWidths) flush();
  }

  void finish() {
    if (columns_.empty()) return;
    flush();
    print_result(rule("└", "┴", "┘") + count_of(row_count_, "row") + "\n");
  }

 private:
  static constexpr int64_t kRowsThatDecideWidths = 10'000;
  /// A value longer than this sticks out, rather than widening every row.
  static constexpr size_t kWidestColumn = 200;

  void hold(std::vector<std::string> cells) {
    for (size_t i = 0; i < cells.size() && !has_header_; ++i) {
      widths_[i] = std::max(widths_[i], std::min(display_width(cells[i]), kWidestColumn));
    }
    held_.push_back(std::move(cells));
  }

  void flush() {
    std::string text = has_header_ ? "" : rule("┌", "┬", "┐");
    for (const std::vector<std::string>& cells : held_) {
      text += line(cells);
      if (!std::exchange(has_header_, true) && row_count_ > 0) text += rule("├", "┼", "┤");
    }
    held_.clear();
    print_result(text);
  }

  std::string line(const std::vector<std::string>& cells) const {
    std::string text;
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths_[i] - std::min(widths_[i], display_width(cells[i])), ' ');
      text.append("│ ").append(columns_[i].is_numeric ? padding + cells[i] : cells[i] + padding).append(" ");
    }
    return text + "│\n";
  }

  std::string rule(std::string_view left, std::string_view middle, std::string_view right) const {
    std::string text;
    for (size_t i = 0; i < widths_.size(); ++i) {
      text += i == 0 ? left : middle;
      for (size_t n = 0; n < widths_[i] + 2; ++n) text += "─";
    }
    return text.append(right).append("\n");
  }

  std::vector<sql::ResultColumn> columns_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> held_;
  int64_t row_count_ = 0;
  bool has_header_ = false;
};

class CsvPrinter final : public ResultPrinter<sql::LineHandler> {
 public:
  void begin(const std::vector<sql::ResultColumn>& columns) override {
    sql::Row names;
    for (const sql::ResultColumn& column : columns) {
      layout_.before_cells.emplace_back(names.empty() ? "" : ",");
      names.emplace_back(column.name);
    }
    rows({std::move(names)});
  }

  const sql::LineLayout& layout() const override { return layout_; }
  void lines(std::string_view text) override { print_result(text); }
  void finish() {}

 private:
  sql::LineLayout layout_{.after_row = "\n"};
};

/// An object a line, bare or in one array.
class JsonPrinter final : public ResultPrinter<sql::LineHandler> {
 public:
  explicit JsonPrinter(bool is_array) : is_array_(is_array), layout_{.after_row = is_array ? "}" : "}\n"} {}

  sql::CellFormat cell_format() const override { return sql::CellFormat::kJson; }

  void begin(const std::vector<sql::ResultColumn>& columns) override {
    // Parsers keep one value of a repeated key, so a second `id` is `id_1`.
    std::set<std::string> taken;
    std::set<std::string> seen;
    for (const sql::ResultColumn& column : columns) taken.insert(column.name);
    for (const sql::ResultColumn& column : columns) {
      std::string name = column.name;
      if (!seen.insert(name).second) {
        for (int n = 1; !taken.insert(name).second; ++n) name = formatted("{}_{}", column.name, n);
      }
      const std::string start = !layout_.before_cells.empty() ? "," : (is_array_ ? ",\n{" : "{");
      layout_.before_cells.push_back(start + json_string(name) + ":");
    }
  }

  const sql::LineLayout& layout() const override { return layout_; }

  void lines(std::string_view text) override {
    if (is_array_ && !std::exchange(has_rows_, true)) {
      // In place of the comma before the first row.
      print_result("[");
      text.remove_prefix(1);
    }
    print_result(text);
  }

  void finish() {
    if (is_array_ && !layout_.before_cells.empty()) print_result(has_rows_ ? "\n]\n" : "[]\n");
  }

 private:
  bool is_array_;
  sql::LineLayout layout_;
  bool has_rows_ = false;
};

}  // namespace

std::optional<OutputFormat> parse_output_format(std::string_view name) {
  if (name == "table") return OutputFormat::kTable;
  if (name == "csv") return OutputFormat::kCsv;
  if (name == "json") return OutputFormat::kJson;
  if (name == "jsonl") return OutputFormat::kJsonLines;
  return std::nullopt;
}

void run_statement(sql::Session& session, const sql::Statement& statement, OutputFormat format,
                   const sql::Parameters& parameters) {
  const auto run = [&](auto printer) {
    const std::string outcome = session.execute(statement, printer, parameters);
    // After a failure, a table or a JSON array stays open.
    printer.finish();
    if (!outcome.empty()) print_note(outcome);
  };
  if (format == OutputFormat::kTable) return run(TablePrinter());
  if (format == OutputFormat::kCsv) return run(CsvPrinter());
  run(JsonPrinter(format == OutputFormat::kJson));
}

}  // namespace bergy::cli
