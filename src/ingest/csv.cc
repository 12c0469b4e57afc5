#include "ingest/csv.h"

#include <algorithm>
#include <format>
#include <set>

#include "format/text.h"
#include "ingest/csv_tokenizer.h"
#include "ingest/text_values.h"

namespace bergy::ingest {
namespace {

constexpr size_t kLongestHeaderBytes = size_t{1} << 20;
constexpr std::string_view kDelimiters = ",\t;|";
constexpr std::string_view kExcelDelimiterHint = "sep=";

/// Goes by the first line end that is not in quotes.
char detect_line_end(std::string_view start) {
  bool is_quoted = false;
  for (size_t i = 0; i < start.size(); ++i) {
    is_quoted = is_quoted != (start[i] == '"');
    if (is_quoted || (start[i] != '\n' && start[i] != '\r')) continue;
    const size_t next = start.find_first_not_of('\r', i);
    return next != std::string_view::npos && start[next] == '\n' ? '\n' : '\r';
  }
  return '\n';
}

/// The number of fields in each of the first few records, as far as they parse.
std::vector<size_t> sample_widths(std::string text, CsvDialect dialect) {
  constexpr size_t kSampledRecords = 20;
  std::vector<size_t> widths;
  std::vector<CsvField> fields;
  CsvTokenizer tokenizer(text, dialect, 1);
  try {
    while (widths.size() < kSampledRecords && tokenizer.next(fields)) widths.push_back(fields.size());
  } catch (const CellError&) {
    widths.push_back(0);
  }
  return widths;
}

/// Of the delimiters in the header, the one that the most rows agree with, then the most frequent.
char detect_delimiter(std::string_view text, char line_end) {
  char best = kDelimiters.front();
  std::pair<int64_t, size_t> best_score;
  for (const char delimiter : kDelimiters) {
    const std::vector<size_t> widths = sample_widths(std::string(text), {delimiter, line_end});
    if (widths.empty() || widths.front() < 2) continue;
    const std::pair<int64_t, size_t> score(std::ranges::count(widths, widths.front()), widths.front());
    if (score > best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

bool is_blank(const std::vector<CsvField>& fields) {
  return fields.size() == 1 && !fields[0].quoted && format::trim(fields[0].text).empty();
}

class CsvFormat final : public TextFormat {
 public:
  CsvFormat(const SourceFile& file, const ReadOptions& options)
      : file_(file.name()), names_(options.column_names), null_texts_(options.null_texts) {
    std::string start;
    TextStream(file).read_into(start, kLongestHeaderBytes);
    dialect_.line_end = layout_.line_end = detect_line_end(start);
    const std::optional<char> hint = skip_to_header(start, options.header_line);
    const std::span<char> rest = std::span(start).subspan(layout_.header_bytes);
    const std::optional<char> delimiter = options.delimiter ? options.delimiter : hint;
    dialect_.delimiter =
        delimiter ? *delimiter : detect_delimiter({rest.data(), rest.size()}, dialect_.line_end);
    if (names_.empty() || options.header_line) read_header(rest, options);
  }

  Layout layout() const override { return layout_; }
  std::vector<std::string> columns() const override { return names_; }
  Habits habits() const override { return {.decimal_comma = dialect_.delimiter == ';'}; }
  size_t whole_rows_size(std::string_view text) const override { return whole_records_size(text, dialect_); }

  void for_each_row(TextBlock& block, const RowVisitor& visit) const override {
    require_utf8(block.text, file_, block.first_line, dialect_.line_end);
    Cell row{.kind = Cell::Kind::kObject};
    for (const std::string& name : names_) row.items.push_back({.name = name});

    CsvTokenizer tokenizer(block.text, dialect_, block.first_line);
    std::vector<CsvField> fields;
    int64_t line = tokenizer.line();
    try {
      for (; next_record(tokenizer, fields); line = tokenizer.line()) {
        // With one column, a blank line is how a NULL is written.
        if (names_.size() > 1 && is_blank(fields)) continue;
        fill_row(fields, row);
        visit(row, line);
      }
    } catch (const CellError& error) {
      fail_at_line(file_, line, error);
    }
  }

 private:
  /// Passes blank lines and those above `header_line`. Returns the delimiter if one of them names it.
  std::optional<char> skip_to_header(std::string_view start, std::optional<int64_t> header_line) {
    std::optional<char> hint;
    while (layout_.header_bytes < start.size()) {
      const std::string_view rest = start.substr(layout_.header_bytes);
      const std::string_view line = rest.substr(0, rest.find(dialect_.line_end));
      if (line.starts_with(kExcelDelimiterHint) && line.size() > kExcelDelimiterHint.size() &&
          format::trim(line.substr(kExcelDelimiterHint.size() + 1)).empty()) {
        hint = line[kExcelDelimiterHint.size()];
      } else if (header_line ? layout_.first_line >= *header_line : !format::trim(line).empty()) {
        break;
      }
      layout_.header_bytes += std::min(line.size() + 1, rest.size());
      ++layout_.first_line;
    }
    return hint;
  }

  void read_header(std::span<char> text, const ReadOptions& options) {
    header_line_ = layout_.first_line;
    CsvTokenizer tokenizer(text, dialect_, header_line_);
    std::vector<CsvField> fields;
    try {
      if (!tokenizer.next(fields)) {
        throw InvalidInputError(options.header_line
                                    ? std::format("{} has no line {}", file_, *options.header_line)
                                    : std::format("{} is empty: it has not even a header line", file_));
      }
      for (const CsvField& field : fields) {
        require_utf8(field.text, file_, header_line_, dialect_.line_end);
        header_.emplace_back(format::trim(field.text));
      }
      if (names_.empty()) {
        names_ = header_;
        check_names(options.header_line.has_value());
      }
    } catch (const CellError& error) {
      fail_at_line(file_, header_line_, error);
    }
    layout_.header_bytes += tokenizer.offset();
    layout_.first_line = tokenizer.line();
  }

  void check_names(bool is_surely_header) const {
    std::set<std::string> seen;
    for (size_t i = 0; i < names_.size(); ++i) {
      if (!is_surely_header && (scan_number(names_[i]) || scan_moment(names_[i], DateOrder::kDayFirst))) {
        throw CellError(std::format(
            "{} looks like a value, not a column name; pass --columns NAME,... if the file has no header, "
            "or --header-line {} if this is it",
            quote_value(names_[i]), header_line_));
      }
      if (names_[i].empty()) {
        throw CellError(std::format(
            "column {} has no name; pass --header-line N if the header is further down, or name the columns "
            "with --header-line {} --columns NAME,...",
            i + 1, header_line_));
      }
      if (!seen.insert(format::to_lower(names_[i])).second) {
        throw CellError(std::format("the header has the column {} twice", quote_value(names_[i])));
      }
    }
  }

  bool next_record(CsvTokenizer& tokenizer, std::vector<CsvField>& fields) const {
    try {
      return tokenizer.next(fields);
    } catch (CellError& error) {
      if (fields.size() < names_.size()) error.add_parent(names_[fields.size()]);
      throw;
    }
  }

  void fill_row(const std::vector<CsvField>& fields, Cell& row) const {
    if (fields.size() != names_.size()) throw CellError(describe_wrong_width(fields.size()));
    if (fields.size() > 1 && std::ranges::equal(fields, header_, {}, &CsvField::text)) {
      throw CellError("the header is repeated here; load the files one by one, or remove this line");
    }
    for (size_t i = 0; i < fields.size(); ++i) {
      row.items[i].text = fields[i].text;
      row.items[i].kind = is_null(fields[i]) ? Cell::Kind::kNull : Cell::Kind::kUntyped;
    }
  }

  bool is_null(const CsvField& field) const {
    return !field.quoted &&
           (field.text.empty() || std::ranges::find(null_texts_, field.text) != null_texts_.end());
  }

  std::string describe_wrong_width(size_t width) const {
    const std::string found = std::format("the row has {} field{}", width, width == 1 ? "" : "s");
    if (names_ != header_) return std::format("{}, but --columns names {}", found, names_.size());
    return std::format("{}, but the header on line {} has {}{}", found, header_line_, names_.size(),
                       names_.size() == 1 ? "; pass --header-line N if that is a title, or --delimiter" : "");
  }

  std::string file_;
  std::vector<std::string> names_;
  std::vector<std::string> null_texts_;
  std::vector<std::string> header_;
  int64_t header_line_ = 0;
  CsvDialect dialect_;
  Layout layout_;
};

}  // namespace

std::unique_ptr<TextFormat> open_csv(const SourceFile& file, const ReadOptions& options) {
  return std::make_unique<CsvFormat>(file, options);
}

}  // namespace bergy::ingest
