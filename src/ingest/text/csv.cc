#include "ingest/text/csv.h"

#include <algorithm>

#include "base/cursor.h"
#include "base/formatted.h"
#include "base/text.h"
#include "ingest/names.h"
#include "ingest/text/sample.h"
#include "ingest/values/numbers.h"
#include "ingest/values/words.h"

namespace bergy::ingest {
namespace {

using Fields = std::vector<CsvField>;

constexpr std::string_view kExcelDelimiterHint = "sep=";

bool is_empty_field(const CsvField& field) { return trimmed(field.text).empty(); }

/// A label, perhaps after the names of its groups, and then only numbers. The row above tells `Total North`
/// from the film `Total Recall`: it is of that group, or has a value where this row has none.
bool holds_totals(const Fields& fields, const Fields& above) {
  if (!fields.back().text.empty() && is_letter(fields.back().text.back())) return false;
  const auto text_above = [&](size_t at) { return at < above.size() ? trimmed(above[at].text) : ""; };
  size_t position = 0;
  std::string_view text = trimmed(fields[0].text);
  while (position + 1 < fields.size() &&
         (text.empty() || (is_same_text(text, text_above(position)) && !is_word_for_totals(text))))
    text = trimmed(fields[++position].text);
  auto label = fields.begin() + static_cast<ptrdiff_t>(position);
  const auto sums_up = [&](std::string_view word, std::string_view name) {
    const auto is_as_full = [](const CsvField& ours, const CsvField& other) {
      return !is_empty_field(ours) || is_empty_field(other);
    };
    return is_word_for_totals(word) &&
           (name == text_above(position) || to_lower(word).starts_with("sub") ||
            (fields.size() == above.size() && !std::ranges::equal(fields, above, is_as_full)));
  };
  const bool has_word = !text.empty() && (is_letter(text.front()) || !is_digit(text.back()));
  const size_t first_space = has_word ? text.find(' ') : std::string_view::npos;
  const size_t last_space = first_space != std::string_view::npos ? text.rfind(' ') : first_space;
  if (label + 1 != fields.end() && sums_up(trimmed(label[1].text), text)) {
    ++label;
  } else if (!is_word_for_totals(text) &&
             (first_space == std::string_view::npos ||
              (!sums_up(text.substr(0, first_space), text.substr(first_space + 1)) &&
               !sums_up(text.substr(last_space + 1), text.substr(0, last_space))))) {
    return false;
  }
  const auto is_number = [](const CsvField& field) {
    return is_empty_field(field) || is_local_number(trim(field.text));
  };
  return !std::all_of(label + 1, fields.end(), is_empty_field) &&
         std::all_of(label + 1, fields.end(), is_number);
}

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

/// Numbers too, which a writer that tells text from other values by quotes would not.
bool quotes_everything(const Sample& sample) {
  return std::ranges::all_of(sample, &SampleRow::is_all_quoted) &&
         std::ranges::any_of(
             sample, [](const SampleRow& row) { return std::ranges::any_of(row.cells, is_local_number); });
}

class CsvFormat final : public TextFormat {
 public:
  CsvFormat(const SourceFile& file, const ReadOptions& options, bool is_sheet, std::set<Names>& headers)
      : TextFormat(file, is_sheet ? "UTF-8" : options.encoding), options_(options), is_sheet_(is_sheet) {
    const TextStart start = read_start(open());
    dialect_ =
        is_sheet ? kSheetDialect
                 : CsvDialect{',', detect_line_end(start.text), options.quote.value_or('"'), options.escape};
    layout_.line_end = dialect_.line_end;
    if (is_sheet) layout_.unit = "row";
    const std::optional<char> hint = skip_to_header(start.text);
    const std::string_view rest = std::string_view(start.text).substr(layout_.header_bytes);
    if (!is_sheet) layout_.delimiter = dialect_.delimiter = choose_delimiter(rest, start.is_whole_file, hint);

    const Sample sample = take_sample(rest, start.is_whole_file, dialect_, layout_.first_line);
    if (sample.empty() && !start.is_whole_file && options.columns.empty()) {
      fail_at(place_of(layout_.first_line), "",
              formatted("no header ends within {} MiB; is a quote left open?", start.text.size() >> 20));
    }
    take_header(find_header(sample, is_sheet, options, place_of(0), file.notes()), headers);
    quotes_mean_text_ = !is_sheet && (options.keep_quoted || !quotes_everything(sample));
    if (!is_sheet && !quotes_mean_text_) {
      file.notes().add(R"(every field is in quotes, so "" is NULL; `options.keep_quoted` keeps it as text)");
    }
  }

  std::vector<std::string> columns() const override {
    Names names = *names_;
    std::erase(names, "");
    return names;
  }
  size_t whole_rows_size(std::string_view text) const override { return whole_records_size(text, dialect_); }

  void for_each_row(TextBlock& block, const RowVisitor& visit,
                    const BadRowHandler& set_aside) const override {
    if (block.is_last && options_.skip_footer > 0) drop_footer(block);
    const bool is_all_utf8 = is_valid_utf8(block.text);
    Cell row{.kind = Cell::Kind::kObject, .has_header = true};
    for (const std::string& name : *names_) {
      if (!name.empty()) row.items.push_back({.name = name});
    }

    const size_t end_of_rows = block.is_last ? block.text.find_last_not_of(" \r\n") : std::string::npos;
    CsvTokenizer tokenizer(block.text, dialect_, block.first_line);
    Fields fields;
    Fields above;
    CsvTokenizer line_above(block.line_above, dialect_, 0);
    line_above.next(above);
    Place place = place_of(block.first_line);
    for (size_t offset = 0; offset < block.text.size(); offset = tokenizer.offset()) {
      place.number = tokenizer.line();
      const std::optional<CsvFault> fault = tokenizer.next(fields);
      if (fault && fault->hides_rows) fail_at(place, name_at(fault->field), fault->problem);
      if (tokenizer.line() > place.number + 1) refuse_joined_lines(fields, place);
      try {
        if (place.number < options_.data_line) continue;
        if (fault) throw CellError(fault->problem, name_at(fault->field));
        if (is_skipped(fields) || skips_totals(fields, above)) continue;
        for (size_t i = 0; !is_all_utf8 && i < fields.size(); ++i) require_utf8(fields[i].text, name_at(i));
        check_row(fields, place.number, tokenizer.offset() >= end_of_rows);
        fill_row(fields, row);
        std::swap(fields, above);
        visit(row, place);
      } catch (const CellError& error) {
        set_aside({place, error, as_written(block.text, offset, tokenizer.offset())});
      }
    }
  }

 private:
  /// Passes blank lines and those above the header. Returns the delimiter if one of them names it.
  std::optional<char> skip_to_header(std::string_view start) {
    // With one column and no header, a blank line is a NULL.
    const bool keeps_blanks = !is_sheet_ && options_.columns.size() == 1;
    std::optional<char> hint;
    while (layout_.header_bytes < start.size()) {
      const std::string_view rest = start.substr(layout_.header_bytes);
      const std::string_view line = rest.substr(0, rest.find(dialect_.line_end));
      if (line.starts_with(kExcelDelimiterHint) && line.size() > kExcelDelimiterHint.size() &&
          trim(line.substr(kExcelDelimiterHint.size() + 1)).empty()) {
        hint = line[kExcelDelimiterHint.size()];
      } else if (options_.header_line ? layout_.first_line >= *options_.header_line
                                      : keeps_blanks || !trim(line).empty()) {
        break;
      }
      layout_.header_bytes += std::min(line.size() + 1, rest.size());
      ++layout_.first_line;
    }
    return hint;
  }

  char choose_delimiter(std::string_view text, bool is_whole, std::optional<char> hint) const {
    if (options_.delimiter) return *options_.delimiter;
    const bool may_have_title =
        !options_.header_line && options_.columns.empty() && options_.table_columns.size() != 1;
    const char found = hint ? *hint : detect_delimiter(text, is_whole, dialect_, may_have_title);
    const std::string name = found == ';' ? "semicolons" : quote_value({&found, 1});
    if (found != ',') file_.notes().add("fields are separated by " + (found == '\t' ? "tabs" : name));
    return found;
  }

  void take_header(Header header, std::set<Names>& headers) {
    names_ = &*headers.insert(std::move(header.names)).first;
    has_unnamed_field_ = std::ranges::count(*names_, "") > 0;
    units_ = header.units;
    trims_ = options_.trim;
    if (header.row == nullptr) return;
    header_ = &*headers.insert(header.row->cells).first;
    header_line_ = header.row->line;
    layout_.header_bytes += header.row->end_offset;
    layout_.first_line = header.row->end_line;
    if (header.row->has_space_after_delimiters && !std::exchange(trims_, true)) {
      file_.notes().add("spaces around fields are removed, since the header has them too");
    }
  }

  std::string name_at(size_t position) const { return position < names_->size() ? (*names_)[position] : ""; }

  void drop_footer(TextBlock& block) const {
    CsvTokenizer tokenizer(block.text, dialect_, block.first_line);
    std::vector<size_t> starts;
    Fields fields;
    for (size_t offset = 0; offset < block.text.size(); offset = tokenizer.offset()) {
      const std::optional<CsvFault> fault = tokenizer.next(fields);
      if (fault && fault->hides_rows) return;
      if (fault || !std::ranges::all_of(fields, is_empty_field)) starts.push_back(offset);
    }
    const auto count = static_cast<size_t>(*options_.skip_footer);
    if (count > starts.size()) {
      throw InvalidInputError(formatted("`options.skip_footer` is {}, but {} has only {} rows{}", count,
                                        file_.name(), starts.size(), block.is_first ? "" : " near its end"));
    }
    block.text.resize(starts[starts.size() - count]);
  }

  /// Files with tabs or bars often have no quoting, and there two stray quotes would make one row of many.
  void refuse_joined_lines(const Fields& fields, const Place& place) const {
    if (options_.quote || dialect_.delimiter == ',' || dialect_.delimiter == ';' || names_->size() < 2)
      return;
    for (size_t i = 0; i < fields.size(); ++i) {
      const std::string_view text = fields[i].text;
      if (!fields[i].quoted || text.find(dialect_.line_end) == std::string_view::npos ||
          std::ranges::count(text, dialect_.delimiter) + 1 < std::ssize(*names_))
        continue;
      fail_at(place, name_at(i),
              "the quotes here join lines that look like rows; pass `options.quote = none` if quotes are "
              R"(just text, or `options.quote = '"'` if this is one value)");
    }
  }

  bool is_skipped(const Fields& fields) const {
    // With one column, a blank line is how a NULL is written.
    if (!is_empty_field(fields[0]) || (names_->size() == 1 && !is_sheet_)) return false;
    if (!std::ranges::all_of(fields, is_empty_field)) return false;
    // A writer that quotes only some fields means something by it.
    if (!is_sheet_ && std::ranges::count(fields, fields[0].quoted, &CsvField::quoted) != std::ssize(fields))
      return false;
    if (fields.size() > 1) file_.notes().add("empty rows are skipped");
    return true;
  }

  bool skips_totals(const Fields& fields, const Fields& above) const {
    if (options_.totals == Totals::kLoad || options_.skip_footer == 0 || !holds_totals(fields, above))
      return false;
    if (options_.totals == Totals::kRefuse) {
      throw CellError(
          "this looks like a row of totals; pass `options.totals = skip` to leave such rows out, or "
          "`options.totals = load`");
    }
    file_.notes().add("rows of totals are skipped");
    return true;
  }

  void check_row(Fields& fields, int64_t line, bool is_last) const {
    const Names& names = *names_;
    // A sheet's row ends with its last cell.
    if (is_sheet_) fields.resize(std::max(fields.size(), names.size()));
    if (!is_sheet_ && fields.size() != names.size())
      throw CellError(describe_wrong_width(fields.size(), is_last));
    for (size_t i = has_unnamed_field_ ? 0 : names.size(); i < fields.size(); ++i) {
      if ((i < names.size() && !names[i].empty()) || is_empty_field(fields[i])) continue;
      throw CellError(
          formatted("{} is in column {}, which has no name; name the columns with `options.header_line = N` "
                    "`options.columns = NAME,...`",
                    quote_value(fields[i].text), i + 1));
    }
    if (repeats_header(fields)) {
      throw CellError(
          "the header is repeated here; load the files one by one, or set such rows aside with "
          "`options.rejects`");
    }
    if (units_ && units_->first == line) {
      throw CellError(
          formatted(
              "{} stands above numbers or dates, as in a row of units; pass `options.data_line = {}` to "
              "leave the row out, or `options.data_line = {}` to load it",
              quote_value(fields[units_->second].text), line + 1, line),
          names[units_->second]);
    }
  }

  /// Where files were joined, the first name may have a byte order mark before it.
  bool repeats_header(const Fields& fields) const {
    if (header_ == nullptr || header_->size() < 2) return false;
    const auto repeats = [](const CsvField& field, const std::string& name) {
      return trimmed(field.text) == name || field.text.starts_with("\ufeff");
    };
    const auto count = static_cast<ptrdiff_t>(std::min(fields.size(), header_->size()));
    return std::equal(fields.begin(), fields.begin() + count, header_->begin(), repeats);
  }

  std::string describe_wrong_width(size_t width, bool is_last) const {
    const std::string found = formatted("the row has {} field{}", width, width == 1 ? "" : "s");
    if (!options_.columns.empty())
      return formatted("{}, but `options.columns` names {}", found, names_->size());
    std::string_view advice;
    if (is_last && !options_.skip_footer && width < names_->size())
      advice = "; if it is a footer, pass `options.skip_footer = 1`";
    if (2 * names_->size() <= width)
      advice = "; pass `options.header_line = N` if that is a title, or `options.delimiter`";
    return formatted("{}, but the header on line {} has {}{}", found, header_line_, names_->size(), advice);
  }

  [[gnu::noinline]] void fill_row(const Fields& fields, Cell& row) const {
    const bool is_bare = !has_unnamed_field_ && !trims_ && !is_sheet_ && options_.null.empty();
    const CsvField* field = fields.data();
    for (Cell& cell : row.items) {
      while (!is_bare && (*names_)[field - fields.data()].empty()) ++field;
      cell.is_quoted = field->quoted && quotes_mean_text_;
      std::string_view text = field->text;
      cell.text = text;
      cell.kind = text.empty() && !cell.is_quoted ? Cell::Kind::kNull : Cell::Kind::kUntyped;
      if (!is_bare) text = refine(cell, *field).text;
      if (reads_plain_values_) cell.plain = scan_plain(text);
      ++field;
    }
  }

  const Cell& refine(Cell& cell, const CsvField& field) const {
    if (trims_ && (options_.trim || !cell.is_quoted)) cell.text = trimmed(cell.text);
    cell.kind = is_sheet_ ? kind_in_sheet(field) : Cell::Kind::kUntyped;
    if (cell.kind == Cell::Kind::kSheetError) cell.text.remove_prefix(1);
    if (is_null(cell)) cell.kind = Cell::Kind::kNull;
    return cell;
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
    const std::vector<std::string>& nulls = options_.null;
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
  bool reads_plain_values_ = reads_plain_values(options_);
  bool trims_ = false;
  bool has_unnamed_field_ = false;
  /// Whether a field in quotes is never NULL.
  bool quotes_mean_text_ = true;
  /// One for each field; empty for one that is no column.
  const Names* names_ = nullptr;
  /// As they are written. Null if there is no header.
  const Names* header_ = nullptr;
  int64_t header_line_ = 0;
  std::optional<std::pair<int64_t, size_t>> units_;
};

}  // namespace

std::unique_ptr<TextFormat> open_csv(const SourceFile& file, const ReadOptions& options, bool is_sheet,
                                     std::set<Names>& headers) {
  return std::make_unique<CsvFormat>(file, options, is_sheet, headers);
}

}  // namespace bergy::ingest
