#include "ingest/text/csv_tokenizer.h"

#include <algorithm>
#include <cstring>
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

size_t find_closing_quote(std::string_view text, size_t opening) {
  size_t quote = text.find(text[opening], opening + 1);
  while (quote != kNone && quote + 1 < text.size() && text[quote + 1] == text[opening])
    quote = text.find(text[opening], quote + 2);
  return quote;
}

}  // namespace

CsvTokenizer::CsvTokenizer(std::span<char> text, CsvDialect dialect, int64_t first_line)
    : begin_(text.data()), at_(begin_), end_(begin_ + text.size()), dialect_(dialect), line_(first_line) {
  stops_[static_cast<unsigned char>(dialect.delimiter)] = true;
  stops_[static_cast<unsigned char>(dialect.line_end)] = true;
}

std::optional<CsvFault> CsvTokenizer::next(std::vector<CsvField>& fields) {
  fields.clear();
  do {
    if (fields.size() == kMostColumns) {
      if (!fault_) fault_ = {formatted("the row has more than {} fields", kMostColumns), kMostColumns};
      fields.pop_back();
    }
    const char* first = skip_blanks(at_);
    CsvField& field = fields.emplace_back();
    field.quoted = first != end_ && *first == dialect_.quote && dialect_.quote != 0;
    if (!field.quoted && dialect_.escapes == Escapes::kAll) {
      field = read_escaped();
    } else {
      field.text = field.quoted ? read_quoted(fields.size() - 1) : read_plain();
    }
  } while (at_ != end_ && *at_++ != dialect_.line_end);
  ++line_;
  return std::exchange(fault_, std::nullopt);
}

char* CsvTokenizer::skip_blanks(char* from) const {
  while (from != end_ && *from == ' ' && !ends_field(from)) ++from;
  return from;
}

std::string_view CsvTokenizer::read_plain() {
  const char* start = at_;
  char* stop = at_;
  while (!ends_field(stop)) ++stop;
  at_ = stop;
  if (stop == end_ || *stop == dialect_.line_end) {
    while (stop != start && stop[-1] == '\r') --stop;
  }
  return {start, stop};
}

/// The letters are those of MySQL and PostgreSQL.
void CsvTokenizer::copy_character(char*& out) {
  const bool is_escape = *at_ == '\\' && at_ + 1 != end_ &&
                         (dialect_.escapes == Escapes::kAll || at_[1] == dialect_.quote || at_[1] == '\\');
  if (is_escape) ++at_;
  if (*at_ == dialect_.line_end) ++line_;
  const size_t letter = is_escape ? std::string_view("0bfnrtvZ").find(*at_) : kNone;
  *out++ = letter == kNone ? *at_ : "\0\b\f\n\r\t\v\x1a"[letter];
  ++at_;
}

/// `\N` is NULL here, and so an empty field is text.
CsvField CsvTokenizer::read_escaped() {
  const auto ends_at = [&](const char* at) {
    return ends_field(at) || std::string_view(at, end_).starts_with("\r\n");
  };
  const bool is_null = std::string_view(at_, end_).starts_with("\\N") && ends_at(at_ + 2);
  const char* start = at_;
  char* out = at_;
  while (!ends_at(at_)) copy_character(out);
  if (!ends_field(at_)) ++at_;
  return is_null ? CsvField() : CsvField{{start, out}, out == start};
}

std::string_view CsvTokenizer::read_quoted(size_t position) {
  at_ = skip_blanks(at_) + 1;
  const char* start = at_;
  char* out = at_;
  const int64_t first_line = line_;
  while (true) {
    while (dialect_.escapes != Escapes::kNone && at_ != end_ && *at_ != dialect_.quote) copy_character(out);
    auto* quote = static_cast<char*>(std::memchr(at_, dialect_.quote, static_cast<size_t>(end_ - at_)));
    if (quote == nullptr) {
      const bool hides_rows = trim({start, end_}).find(dialect_.line_end) != kNone;
      fault_ = {std::string("a quote is opened and never closed") + kQuoteAdvice, position, hides_rows};
      at_ = end_;
      return {};
    }
    if (std::string_view(at_, quote).find(dialect_.line_end) != kNone)
      line_ += std::count(at_, quote, dialect_.line_end);
    out = out == at_ ? quote : std::copy(at_, quote, out);
    at_ = quote + 1;
    if (at_ == end_ || *at_ != dialect_.quote) break;
    *out++ = *at_++;
  }
  while (!ends_field(at_) && (*at_ == ' ' || *at_ == '\r')) ++at_;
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
  return {start, out};
}

size_t whole_records_size(std::string_view text, CsvDialect dialect) {
  size_t size = 0;
  if (dialect.escapes != Escapes::kNone) {
    // Any quote or line end may be escaped, so nothing short of reading the records will do.
    std::string copy(text);
    CsvTokenizer tokenizer(copy, dialect, 1);
    for (std::vector<CsvField> fields; tokenizer.offset() < text.size(); tokenizer.next(fields))
      size = tokenizer.offset();
    return size;
  }
  for (size_t outside = 0; outside < text.size();) {
    const size_t quote = dialect.quote == 0 ? kNone : text.find(dialect.quote, outside);
    const void* line_end =
        memrchr(text.data() + outside, dialect.line_end, std::min(quote, text.size()) - outside);
    if (line_end != nullptr) size = static_cast<size_t>(static_cast<const char*>(line_end) - text.data()) + 1;
    if (quote == kNone) break;
    const size_t last = opens_field(text, quote, dialect) ? find_closing_quote(text, quote) : quote;
    if (last == kNone) break;
    outside = last + 1;
  }
  return size;
}

}  // namespace bergy::ingest
