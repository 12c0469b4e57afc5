#include "ingest/text/csv_tokenizer.h"

#include <span>
#include <utility>

#include "base/formatted.h"
#include "base/text.h"
#include "ingest/limits.h"

namespace bergy::ingest {
namespace {

constexpr size_t kNone = std::string_view::npos;
constexpr const char* kQuoteAdvice =
    "; pass `options.escape = quoted` if a quote is written as \\\", or `options.quote = none` if quotes are "
    "just text";

/// A quote in the middle of a field, as in `5" nail`, is just a character.
bool opens_field(std::string_view text, size_t quote, CsvDialect dialect) {
  while (quote > 0 && text[quote - 1] == ' ' && dialect.delimiter != ' ') --quote;
  return quote == 0 || text[quote - 1] == dialect.delimiter || text[quote - 1] == dialect.line_end;
}

/// 0 is no quote, and may be text.
char quote_mark(CsvDialect dialect) { return dialect.quote != 0 ? dialect.quote : dialect.line_end; }

}  // namespace

CsvTokenizer::CsvTokenizer(std::string_view text, CsvDialect dialect, int64_t first_line)
    : text_(text),
      dialect_(dialect),
      marks_(text, {dialect.delimiter, dialect.line_end, quote_mark(dialect)}),
      line_(first_line) {}

[[gnu::always_inline]] inline std::string_view CsvTokenizer::read_plain() {
  const size_t start = at_;
  size_t stop = marks_.next(start);
  while (!ends_field(stop)) stop = marks_.next(stop + 1);
  at_ = stop;
  if (stop == text_.size() || text_[stop] == dialect_.line_end) {
    while (stop != start && text_[stop - 1] == '\r') --stop;
  }
  return {text_.data() + start, stop - start};
}

/// Reads into `fields`, from `count` on, those that have no quote and end with a delimiter. Returns the new
/// count.
[[gnu::always_inline]] inline size_t CsvTokenizer::read_simple_fields(std::vector<CsvField>& fields,
                                                                      size_t count) {
  // Members would be read again after each store.
  Marks<3> marks = marks_;
  const std::string_view text = text_;
  const char delimiter = dialect_.delimiter;
  size_t at = at_;
  for (CsvField& field : std::span(fields).subspan(count)) {
    const size_t stop = marks.next(at);
    if (stop == text.size() || text[stop] != delimiter) break;
    field = {{text.data() + at, stop - at}};
    at = stop + 1;
    ++count;
  }
  marks_ = marks;
  at_ = at;
  return count;
}

std::optional<CsvFault> CsvTokenizer::next(std::vector<CsvField>& fields) {
  const bool is_escaped = dialect_.escapes == Escapes::kAll;
  size_t count = 0;
  do {
    if (!is_escaped) count = read_simple_fields(fields, count);
    if (count == kMostColumns) {
      if (!fault_) fault_ = {formatted("the row has more than {} fields", kMostColumns), kMostColumns};
      --count;
    }
    if (count == fields.size()) fields.emplace_back();
    if (at_ == text_.size() || text_[at_] == ' ' || text_[at_] == dialect_.quote || is_escaped) {
      fields[count] = read_field(count);
    } else {
      fields[count] = {read_plain()};
    }
    ++count;
  } while (at_ != text_.size() && text_[at_++] != dialect_.line_end);
  fields.resize(count);
  ++line_;
  return fault_ ? std::exchange(fault_, std::nullopt) : std::nullopt;
}

CsvField CsvTokenizer::read_field(size_t position) {
  const size_t first = skip_blanks(at_);
  if (first == text_.size() || text_[first] != dialect_.quote || dialect_.quote == 0)
    return dialect_.escapes == Escapes::kAll ? read_escaped() : CsvField{read_plain()};
  at_ = first + 1;
  return {read_quoted(position), true};
}

size_t CsvTokenizer::skip_blanks(size_t from) const {
  while (!ends_field(from) && text_[from] == ' ') ++from;
  return from;
}

void CsvTokenizer::copy(std::string_view part) {
  if (!copies_) copies_ = std::make_unique_for_overwrite<char[]>(text_.size());
  copied_ += part.copy(copies_.get() + copied_, part.size());
}

/// The letters are those of MySQL and PostgreSQL.
void CsvTokenizer::copy_character() {
  const bool is_escape =
      text_[at_] == '\\' && at_ + 1 != text_.size() &&
      (dialect_.escapes == Escapes::kAll || text_[at_ + 1] == dialect_.quote || text_[at_ + 1] == '\\');
  if (is_escape) ++at_;
  if (text_[at_] == dialect_.line_end) ++line_;
  const size_t letter = is_escape ? std::string_view("0bfnrtvZ").find(text_[at_]) : kNone;
  const char character = letter == kNone ? text_[at_] : "\0\b\f\n\r\t\v\x1a"[letter];
  copy({&character, 1});
  ++at_;
}

/// `\N` is NULL here, and so an empty field is text.
CsvField CsvTokenizer::read_escaped() {
  const auto ends_at = [&](size_t at) { return ends_field(at) || text_.substr(at).starts_with("\r\n"); };
  const bool is_null = text_.substr(at_).starts_with("\\N") && ends_at(at_ + 2);
  const size_t start = copied_;
  while (!ends_at(at_)) copy_character();
  if (!ends_field(at_)) ++at_;
  return is_null ? CsvField() : CsvField{copied_since(start), copied_ == start};
}

/// From just after the opening quote.
std::string_view CsvTokenizer::read_quoted(size_t position) {
  const size_t start = at_;
  const size_t start_of_copy = copied_;
  const int64_t first_line = line_;
  const bool has_escapes = dialect_.escapes != Escapes::kNone;
  for (bool is_doubled = true; is_doubled;) {
    while (has_escapes && at_ != text_.size() && text_[at_] != dialect_.quote) copy_character();
    int64_t lines = 0;
    size_t quote = marks_.next(at_);
    for (; quote != text_.size() && text_[quote] != dialect_.quote; quote = marks_.next(quote + 1))
      lines += text_[quote] == dialect_.line_end ? 1 : 0;
    if (quote == text_.size()) {
      const bool hides_rows = trim(text_.substr(start)).find(dialect_.line_end) != kNone;
      fault_ = {std::string("a quote is opened and never closed") + kQuoteAdvice, position, hides_rows};
      at_ = text_.size();
      return {};
    }
    line_ += lines;
    is_doubled = quote + 1 != text_.size() && text_[quote + 1] == dialect_.quote;
    const size_t end = quote + (is_doubled ? 1 : 0);
    if (is_doubled || copied_ != start_of_copy) copy(text_.substr(at_, end - at_));
    at_ = end + 1;
  }
  const std::string_view value =
      copied_ != start_of_copy ? copied_since(start_of_copy) : text_.substr(start, at_ - 1 - start);
  while (!ends_field(at_) && (text_[at_] == ' ' || text_[at_] == '\r')) ++at_;
  if (!ends_field(at_)) {
    const bool hides_rows = line_ > first_line;
    const std::string problem =
        hides_rows
            ? formatted("a quote is opened, and the one that would close it, on line {}, has text after it",
                        line_)
            : "there is text after the closing quote";
    if (hides_rows || !fault_) fault_ = {problem + kQuoteAdvice, position, hides_rows};
    read_plain();
  }
  return value;
}

size_t whole_records_size(std::string_view text, CsvDialect dialect) {
  size_t size = 0;
  if (dialect.escapes != Escapes::kNone) {
    // Any quote or line end may be escaped, so nothing short of reading the records will do.
    CsvTokenizer tokenizer(text, dialect, 1);
    for (std::vector<CsvField> fields; tokenizer.offset() < text.size(); tokenizer.next(fields))
      size = tokenizer.offset();
    return size;
  }
  const size_t first_quote = dialect.quote == 0 ? kNone : text.find(dialect.quote);
  size = text.rfind(dialect.line_end, first_quote) + 1;
  if (first_quote == kNone) return size;
  Marks<2> marks(text, {dialect.quote, dialect.line_end});
  bool is_quoted = false;
  for (size_t at = first_quote; at != text.size(); at = marks.next(at + 1)) {
    if (text[at] != dialect.quote) {
      if (!is_quoted) size = at + 1;
    } else if (!is_quoted) {
      is_quoted = opens_field(text, at, dialect);
    } else {
      is_quoted = at + 1 != text.size() && text[at + 1] == dialect.quote;
      if (is_quoted) ++at;
    }
  }
  return size;
}

}  // namespace bergy::ingest
