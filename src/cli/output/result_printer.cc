#include "cli/output/result_printer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/formatted.h"
#include "base/json.h"
#include "cli/output/boxes.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/output/screenful.h"
#include "sql/results/lines.h"
#include "sql/results/partial.h"

namespace bergy::cli {
namespace {

/// Prints the result of one statement as it comes.
template <typename Handler>
class ResultPrinter : public Handler {
 public:
  explicit ResultPrinter(Destination& destination) : destination_(destination) {}

  void plan(const std::string& text) override { write(text.ends_with('\n') ? text : text + "\n"); }

 protected:
  void write(std::string_view text) { destination_.write(text); }
  const Destination& destination() const { return destination_; }

 private:
  Destination& destination_;
};

/// Prints every row, unless its reader leaves.
class WholePrinter : public ResultPrinter<sql::PartialHandler> {
 public:
  using ResultPrinter::ResultPrinter;

  Wanted wanted() const final { return destination().has_enough() ? Wanted::kNothing : Wanted::kRows; }
};

/// Boxes the rows. The first of them decide the widths; a longer value further down is never cut.
class TablePrinter final : public WholePrinter {
 public:
  using WholePrinter::WholePrinter;

  void begin(const std::vector<sql::ResultColumn>& columns) override {
    for (const sql::ResultColumn& column : columns) box_.columns.push_back({0, column.is_numeric});
    hold(names_of(columns));
  }

  void rows(std::vector<sql::Row> rows) override {
    for (const sql::Row& row : rows) hold(cells_of(row));
    row_count_ += std::ssize(rows);
    if (row_count_ >= kRowsThatDecideWidths) flush();
  }

  void finish() {
    if (box_.columns.empty()) return;
    flush();
    write(box_.bottom() + count_of(row_count_, "row") + "\n");
  }

 private:
  static constexpr int64_t kRowsThatDecideWidths = 10'000;
  /// A value longer than this sticks out, rather than widening every row.
  static constexpr size_t kWidestColumn = 200;

  void hold(Cells cells) {
    for (size_t i = 0; i < cells.size() && !has_header_; ++i) {
      size_t& width = box_.columns[i].width;
      width = std::max(width, std::min(display_width(cells[i]), kWidestColumn));
    }
    held_.push_back(std::move(cells));
  }

  void flush() {
    std::string text = has_header_ ? "" : box_.top();
    for (const Cells& cells : held_) {
      text += box_.line(cells);
      if (!std::exchange(has_header_, true) && row_count_ > 0) text += box_.below_names();
    }
    held_.clear();
    write(text);
  }

  Box box_;
  std::vector<Cells> held_;
  int64_t row_count_ = 0;
  bool has_header_ = false;
};

class VerticalPrinter final : public WholePrinter {
 public:
  using WholePrinter::WholePrinter;

  void begin(const std::vector<sql::ResultColumn>& columns) override { names_ = names_of(columns); }

  void rows(std::vector<sql::Row> rows) override {
    std::string text;
    for (const sql::Row& row : rows) text += vertical_row(names_, cells_of(row), ++row_count_);
    write(text);
  }

  void finish() {
    if (!names_.empty()) write(count_of(row_count_, "row") + "\n");
  }

 private:
  Cells names_;
  int64_t row_count_ = 0;
};

/// Shows a screenful as soon as it has one, and then only counts.
class ScreenPrinter final : public ResultPrinter<sql::PartialHandler> {
 public:
  ScreenPrinter(Destination& terminal, ScreenSize screen, const Presentation& presentation)
      : ResultPrinter(terminal), screen_(screen), presentation_(presentation) {}

  void begin(const std::vector<sql::ResultColumn>& columns) override { columns_ = columns; }
  Wanted wanted() const override { return shown_ ? Wanted::kCount : Wanted::kRows; }
  void count(int64_t rows) override { row_count_ += rows; }

  void rows(std::vector<sql::Row> rows) override {
    for (size_t i = 0; i < rows.size() && first_rows_.size() < most_rows_on(screen_); ++i)
      first_rows_.push_back(cells_of(rows[i]));
    row_count_ += std::ssize(rows);
    if (row_count_ > std::ssize(first_rows_)) show();
  }

  void finish() {
    if (columns_.empty()) return;
    const Screenful& shown = show();
    const bool lacks_rows = std::cmp_less(shown.rows, row_count_);
    const bool lacks_columns = shown.columns < columns_.size();
    std::string summary = count_of(row_count_, "row");
    if (lacks_rows) summary += formatted(" ({} shown)", shown.rows);
    if (lacks_columns)
      summary += formatted(", {} ({} shown)", count_of(std::ssize(columns_), "column"), shown.columns);
    write(summary + "\n");
    if (lacks_rows || lacks_columns || shown.has_cut_values) print_note(presentation_.way_to_more);
  }

 private:
  const Screenful& show() {
    if (shown_) return *shown_;
    shown_ = presentation_.format == OutputFormat::kVertical
                 ? fit_vertically(columns_, first_rows_, screen_)
                 : fit_table(columns_, first_rows_, row_count_ == std::ssize(first_rows_), screen_);
    write(shown_->text);
    return *shown_;
  }

  ScreenSize screen_;
  const Presentation& presentation_;
  std::vector<sql::ResultColumn> columns_;
  std::vector<Cells> first_rows_;
  int64_t row_count_ = 0;
  std::optional<Screenful> shown_;
};

class CsvPrinter final : public ResultPrinter<sql::LineHandler> {
 public:
  using ResultPrinter::ResultPrinter;

  void begin(const std::vector<sql::ResultColumn>& columns) override {
    sql::Row names;
    for (const sql::ResultColumn& column : columns) {
      layout_.before_cells.emplace_back(names.empty() ? "" : ",");
      names.emplace_back(column.name);
    }
    rows({std::move(names)});
  }

  const sql::LineLayout& layout() const override { return layout_; }
  void lines(std::string_view text) override { write(text); }
  void finish() {}

 private:
  sql::LineLayout layout_{.after_row = "\n"};
};

/// An object a line, bare or in one array.
class JsonPrinter final : public ResultPrinter<sql::LineHandler> {
 public:
  JsonPrinter(Destination& destination, bool is_array)
      : ResultPrinter(destination), is_array_(is_array), layout_{.after_row = is_array ? "}" : "}\n"} {}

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
      write("[");
      text.remove_prefix(1);
    }
    write(text);
  }

  void finish() {
    if (is_array_ && !layout_.before_cells.empty()) write(has_rows_ ? "\n]\n" : "[]\n");
  }

 private:
  bool is_array_;
  sql::LineLayout layout_;
  bool has_rows_ = false;
};

}  // namespace

std::optional<OutputFormat> parse_output_format(std::string_view name) {
  if (name == "table") return OutputFormat::kTable;
  if (name == "vertical") return OutputFormat::kVertical;
  if (name == "csv") return OutputFormat::kCsv;
  if (name == "json") return OutputFormat::kJson;
  if (name == "jsonl") return OutputFormat::kJsonLines;
  return std::nullopt;
}

void run_statement(sql::Session& session, const sql::Statement& statement, const Presentation& presentation,
                   const sql::Parameters& parameters) {
  const OutputFormat format = presentation.format;
  const bool is_for_people = format == OutputFormat::kTable || format == OutputFormat::kVertical;
  const std::optional<ScreenSize> screen =
      is_for_people && presentation.file == nullptr ? screen_size() : std::nullopt;
  StandardOutput standard_output;
  Pager pager(presentation.pager);
  const auto run = [&](auto printer) {
    const std::string outcome = session.execute(statement, printer, parameters);
    // After a failure, a table or a JSON array stays open.
    printer.finish();
    pager.finish();
    if (!outcome.empty()) print_note(outcome);
  };
  if (screen && presentation.pager.empty() && presentation.cuts)
    return run(ScreenPrinter(standard_output, *screen, presentation));

  Destination* destination = presentation.file != nullptr ? presentation.file : &standard_output;
  if (screen && !presentation.pager.empty()) destination = &pager;
  if (format == OutputFormat::kTable) return run(TablePrinter(*destination));
  if (format == OutputFormat::kVertical) return run(VerticalPrinter(*destination));
  if (format == OutputFormat::kCsv) return run(CsvPrinter(*destination));
  run(JsonPrinter(*destination, format == OutputFormat::kJson));
}

}  // namespace bergy::cli
