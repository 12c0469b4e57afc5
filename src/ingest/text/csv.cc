#include "ingest/text/csv.h"

#include <algorithm>
#include <array>
#include <format>

#include "format/text.h"
#include "ingest/text/header.h"
#include "ingest/values/cursor.h"
#include "ingest/values/numbers.h"
#include "ingest/values/words.h"

namespace bergy::ingest {
namespace {

using Fields = std::vector<CsvField>;

constexpr std::string_view kExcelDelimiterHint = "sep=";

bool is_empty_field(const CsvField& field) { return trimmed(field.text).empty(); }

bool is_label_of_totals(std::string_view text) {
  static constexpr std::array<std::string_view, 8> kLabels{"total", "totals", "grand total", "sum",
                                                           "summe", "gesamt", "totale",      "totaal"};
  if (text.ends_with(':')) text.remove_suffix(1);
  return std::ranges::any_of(kLabels, [&](auto label) { return format::equals_ignoring_case(text, label); });
}

/// The label, and then only numbers.
bool holds_totals(const Fields& fields) {
  const auto label = std::ranges::find_if_not(fields, is_empty_field);
  if (label == fields.end() || !is_label_of_totals(format::trim(label->text))) return false;
  return !std::all_of(label + 1, fields.end(), is_empty_field) &&
         std::all_of(label + 1, fields.end(), [](const CsvField& field) {
           return is_empty_field(field) || is_local_number(format::trim(field.text));
         });
}

/// Numbers too, which a writer that tells text from other values by quotes would not.
bool quotes_everything(const Sample& sample) {
  return std::ranges::all_of(sample, &SampleRow::is_all_quoted) &&
         std::ranges::any_of(
             sample, [](const SampleRow& row) { return std::ranges::any_of(row.cells, is_local_number); });
}

std::string describe_delimiter(char delimiter) {
  if (delimiter == '\t') return "tabs";
  return delimiter == ';' ? "semicolons" : quote_value({&delimiter, 1});
}

class CsvFormat final : public TextFormat {
 public:
  CsvFormat(const SourceFile& file, const ReadOptions& options, bool is_sheet)
      : TextFormat(file, is_sheet ? "UTF-8" : options.encoding), options_(options), is_sheet_(is_sheet) {
    const Start start = read_start();
    dialect_ = is_sheet ? kSheetDialect : CsvDialect{.line_end = detect_line_end(start.text)};
    layout_.line_end = dialect_.line_end;
    if (is_sheet) layout_.unit = "row";
    const std::optional<char> hint = skip_to_header(start.text);
    const std::string_view rest = std::string_view(start.text).substr(layout_.header_bytes);
    if (!is_sheet) choose_delimiter(rest, start.is_whole_file, hint);

    const Sample sample = take_sample(rest, start.is_whole_file, dialect_, layout_.first_line);
    take_header(find_header(sample, is_sheet, options, place_of(0), file.notes()));
    quotes_mean_text_ = !is_sheet && (options.keeps_quoted || !quotes_everything(sample));
    if (!is_sheet && !quotes_mean_text_) {
      file.notes().add(R"(every field is in quotes, so "" is NULL; --keep-quoted keeps it as text)");
    }
  }

  std::vector<std::string> columns() const override {
    std::vector<std::string> names;
    for (const size_t position : named_) names.push_back(names_[position]);
    return names;
  }
  Habits habits() const override { return {.delimiter = is_sheet_ ? '\0' : dialect_.delimiter}; }
  size_t whole_rows_size(std::string_view text) const override { return whole_records_size(text, dialect_); }

  void for_each_row(TextBlock& block, const RowVisitor& visit,
                    const BadRowHandler& set_aside) const override {
    if (block.is_last && options_.footer_rows > 0) drop_footer(block);
    const std::string original = set_aside ? block.text : "";
    const bool is_all_utf8 = format::is_valid_utf8(block.text);
    Cell row{.kind = Cell::Kind::kObject, .has_header = true};
    for (const size_t position : named_) row.items.push_back({.name = names_[position]});

    const size_t end_of_rows = block.is_last ? start_of_blank_end(block.text) : std::string::npos;
    CsvTokenizer tokenizer(block.text, dialect_, block.first_line);
    Fields fields;
    Place place = place_of(block.first_line);
    for (size_t offset = 0; offset < block.text.size(); offset = tokenizer.offset()) {
      place.number = tokenizer.line();
      try {
        next_record(tokenizer, fields, place);
        if (place.number < options_.data_line || is_skipped(fields)) continue;
        if (!is_all_utf8) require_text(fields);
        check_row(fields, place.number, tokenizer.offset() >= end_of_rows);
        fill_row(fields, row);
        visit(row, place);
      } catch (const CellError& error) {
        const std::string text = set_aside ? as_written(original, offset, tokenizer.offset()) : "";
        refuse_row({place, error.column(), error.what(), text}, set_aside);
      }
    }
  }

 private:
  /// Passes blank lines and those above --header-line. Returns the delimiter if one of them names it.
  std::optional<char> skip_to_header(std::string_view start) {
    // With one column and no header, a blank line is a NULL.
    const bool keeps_blanks = !is_sheet_ && options_.column_names.size() == 1;
    std::optional<char> hint;
    while (layout_.header_bytes < start.size()) {
      const std::string_view rest = start.substr(layout_.header_bytes);
      const std::string_view line = rest.substr(0, rest.find(dialect_.line_end));
      if (line.starts_with(kExcelDelimiterHint) && line.size() > kExcelDelimiterHint.size() &&
          format::trim(line.substr(kExcelDelimiterHint.size() + 1)).empty()) {
        hint = line[kExcelDelimiterHint.size()];
      } else if (options_.header_line ? layout_.first_line >= *options_.header_line
                                      : keeps_blanks || !format::trim(line).empty()) {
        break;
      }
      layout_.header_bytes += std::min(line.size() + 1, rest.size());
      ++layout_.first_line;
    }
    return hint;
  }

  void choose_delimiter(std::string_view text, bool is_whole, std::optional<char> hint) {
    const bool may_have_title =
        !options_.header_line && options_.column_names.empty() && options_.table_columns.size() != 1;
    if (options_.delimiter) {
      dialect_.delimiter = *options_.delimiter;
      return;
    }
    dialect_.delimiter = hint ? *hint : detect_delimiter(text, is_whole, dialect_.line_end, may_have_title);
    if (dialect_.delimiter != ',')
      file_.notes().add("fields are separated by " + describe_delimiter(dialect_.delimiter));
  }

  void take_header(Header header) {
    names_ = std::move(header.names);
    units_ = header.units;
    for (size_t i = 0; i < names_.size(); ++i) (names_[i].empty() ? unnamed_ : named_).push_back(i);
    trims_ = options_.trims;
    if (header.row == nullptr) return;
    header_ = header.row->cells;
    header_line_ = header.row->line;
    layout_.header_bytes += header.row->end_offset;
    layout_.first_line = header.row->end_line;
    if (header.row->has_space_after_delimiters && !std::exchange(trims_, true)) {
      file_.notes().add("spaces around fields are removed, since the header has them too");
    }
  }

  /// From where on there are only empty rows.
  size_t start_of_blank_end(std::string_view text) const {
    return text.find_last_not_of(std::string{dialect_.delimiter, dialect_.line_end, ' ', '"', '\r'}) + 1;
  }

  void drop_footer(TextBlock& block) const {
    std::string copy = block.text;
    CsvTokenizer tokenizer(copy, dialect_, block.first_line);
    std::vector<size_t> starts;
    Fields fields;
    for (size_t offset = 0; offset < copy.size(); offset = tokenizer.offset()) {
      try {
        tokenizer.next(fields);
        if (!std::ranges::all_of(fields, is_empty_field)) starts.push_back(offset);
      } catch (const CsvSyntaxError& error) {
        if (error.hides_rows) return;
        starts.push_back(offset);
      }
    }
    const auto count = static_cast<size_t>(*options_.footer_rows);
    if (count > starts.size()) {
      throw InvalidInputError(std::format("--skip-footer is {}, but {} has only {} rows{}", count,
                                          file_.name(), starts.size(),
                                          block.is_first ? "" : " near its end"));
    }
    block.text.resize(starts[starts.size() - count]);
  }

  void next_record(CsvTokenizer& tokenizer, Fields& fields, const Place& place) const {
    try {
      tokenizer.next(fields);
    } catch (const CsvSyntaxError& error) {
      const std::string column = error.field < names_.size() ? names_[error.field] : "";
      if (error.hides_rows) fail_at(place, column, error.what());
      if (place.number >= options_.data_line) throw CellError(error.what(), column);
    }
  }

  bool is_skipped(const Fields& fields) const {
    // With one column, a blank line is how a NULL is written.
    if (!is_empty_field(fields[0]) || (names_.size() == 1 && !is_sheet_)) return false;
    if (!std::ranges::all_of(fields, is_empty_field)) return false;
    // A writer that quotes only some fields means something by it.
    if (!is_sheet_ && std::ranges::count(fields, fields[0].quoted, &CsvField::quoted) != std::ssize(fields))
      return false;
    if (fields.size() > 1) file_.notes().add("empty rows are skipped");
    return true;
  }

  void require_text(const Fields& fields) const {
    for (size_t i = 0; i < fields.size(); ++i)
      require_utf8(fields[i].text, i < names_.size() ? names_[i] : "");
  }

  void check_row(Fields& fields, int64_t line, bool is_last) const {
    const bool may_be_footer = is_last && !options_.footer_rows;
    if (may_be_footer && holds_totals(fields)) {
      throw CellError(
          "this looks like a row of totals; pass --skip-footer 1 to leave it out, or --skip-footer 0 to load "
          "it");
    }
    if (is_sheet_) fit_sheet_row(fields);
    if (fields.size() != names_.size()) throw CellError(describe_wrong_width(fields.size(), may_be_footer));
    for (const size_t position : unnamed_) {
      if (!is_empty_field(fields[position])) refuse_unnamed(fields, position);
    }
    if (named_.size() > 1 && repeats_header(fields)) {
      throw CellError(
          "the header is repeated here; load the files one by one, or set such rows aside with --rejects");
    }
    if (units_ && units_->first == line) {
      throw CellError(
          std::format("{} stands above numbers or dates, as in a row of units; pass --data-line {} to "
                      "leave the row out, or --data-line {} to load it",
                      quote_value(fields[units_->second].text), line + 1, line),
          names_[units_->second]);
    }
  }

  /// A sheet's row ends with its last cell.
  void fit_sheet_row(Fields& fields) const {
    for (size_t position = names_.size(); position < fields.size(); ++position) {
      if (!is_empty_field(fields[position])) refuse_unnamed(fields, position);
    }
    fields.resize(names_.size());
  }

  [[noreturn]] static void refuse_unnamed(const Fields& fields, size_t position) {
    throw CellError(
        std::format("{} is in column {}, which has no name; name the columns with --header-line N "
                    "--columns NAME,...",
                    quote_value(fields[position].text), position + 1));
  }

  /// Where files were joined, the first name may have a byte order mark before it.
  bool repeats_header(const Fields& fields) const {
    if (named_.back() >= header_.size()) return false;
    const auto repeats = [&](size_t position) {
      const std::string_view text = trimmed(fields[position].text);
      const bool has_mark = position == 0 && (text.starts_with("\ufeff") || text.starts_with("ï»¿"));
      return has_mark ? text.find(header_[0]) != std::string_view::npos : text == header_[position];
    };
    return std::all_of(named_.rbegin(), named_.rend(), repeats);
  }

  std::string describe_wrong_width(size_t width, bool may_be_footer) const {
    const std::string found = std::format("the row has {} field{}", width, width == 1 ? "" : "s");
    if (!options_.column_names.empty())
      return std::format("{}, but --columns names {}", found, names_.size());
    std::string_view advice;
    if (may_be_footer && width < names_.size()) advice = "; if it is a footer, pass --skip-footer 1";
    if (2 * names_.size() <= width) advice = "; pass --header-line N if that is a title, or --delimiter";
    return std::format("{}, but the header on line {} has {}{}", found, header_line_, names_.size(), advice);
  }

  void fill_row(const Fields& fields, Cell& row) const {
    for (size_t i = 0; i < named_.size(); ++i) {
      const CsvField& field = fields[named_[i]];
      Cell& cell = row.items[i];
      cell.is_quoted = field.quoted && quotes_mean_text_;
      cell.text = trims_ && (options_.trims || !cell.is_quoted) ? trimmed(field.text) : field.text;
      cell.kind = is_sheet_ ? kind_in_sheet(field) : Cell::Kind::kUntyped;
      if (cell.kind == Cell::Kind::kSheetError) cell.text.remove_prefix(1);
      if (is_null(cell)) cell.kind = Cell::Kind::kNull;
    }
  }

  static Cell::Kind kind_in_sheet(const CsvField& field) {
    if (field.quoted || field.text.empty()) return Cell::Kind::kSheetText;
    if (field.text[0] == kSheetErrorMark) return Cell::Kind::kSheetError;
    if (scan_boolean(field.text)) return Cell::Kind::kBoolean;
    return scan_number(field.text) ? Cell::Kind::kNumber : Cell::Kind::kString;
  }

  bool is_null(const Cell& cell) const {
    if (cell.is_quoted) return false;
    if (cell.text.empty()) return cell.kind != Cell::Kind::kSheetError;
    const std::vector<std::string>& nulls = options_.null_texts;
    return !nulls.empty() && std::ranges::find(nulls, cell.text) != nulls.end();
  }

  /// Without its line end. A sheet's row is given with commas.
  std::string as_written(std::string_view text, size_t begin, size_t end) const {
    std::string row(text.substr(begin, end - begin));
    while (row.ends_with(dialect_.line_end) || row.ends_with('\r')) row.pop_back();
    if (!is_sheet_) return row;
    row.insert(0, 1, dialect_.delimiter);
    const std::string error_start{dialect_.delimiter, kSheetErrorMark};
    for (size_t at = 0; (at = row.find(error_start, at)) != std::string::npos;) row.erase(++at, 1);
    std::ranges::replace(row, dialect_.delimiter, ',');
    return row.substr(1);
  }

  const ReadOptions& options_;
  bool is_sheet_;
  CsvDialect dialect_;
  bool trims_ = false;
  /// Whether a field in quotes is never NULL.
  bool quotes_mean_text_ = true;
  /// One for each field, and the positions of those that are, or are not, columns.
  std::vector<std::string> names_;
  std::vector<size_t> named_;
  std::vector<size_t> unnamed_;
  std::vector<std::string> header_;
  int64_t header_line_ = 0;
  std::optional<std::pair<int64_t, size_t>> units_;
};

}  // namespace

std::unique_ptr<TextFormat> open_csv(const SourceFile& file, const ReadOptions& options) {
  return std::make_unique<CsvFormat>(file, options, false);
}

std::unique_ptr<TextFormat> open_sheet_text(const SourceFile& file, const ReadOptions& options) {
  return std::make_unique<CsvFormat>(file, options, true);
}

}  // namespace bergy::ingest
