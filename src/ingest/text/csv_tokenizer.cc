#include "ingest/text/csv_tokenizer.h"

#include <algorithm>
#include <cstring>
#include <format>
#include <utility>

#include "format/text.h"

namespace bergy::ingest {
namespace {

constexpr size_t kNone = std::string_view::npos;

/// A quote in the middle of a field, as in `5" nail`, is just a character.
bool opens_field(std::string_view text, size_t quote, CsvDialect dialect) {
  while (quote > 0 && text[quote - 1] == ' ' && dialect.delimiter != ' ') --quote;
  return quote == 0 || text[quote - 1] == dialect.delimiter || text[quote - 1] == dialect.line_end;
}

size_t find_closing_quote(std::string_view text, size_t opening) {
  size_t quote = text.find('"', opening + 1);
  while (quote != kNone && quote + 1 < text.size() && text[quote + 1] == '"')
    quote = text.find('"', quote + 2);
  return quote;
}

}  // namespace

CsvTokenizer::CsvTokenizer(std::span<char> text, CsvDialect dialect, int64_t first_line)
    : begin_(text.data()), at_(begin_), end_(begin_ + text.size()), dialect_(dialect), line_(first_line) {
  stops_[static_cast<unsigned char>(dialect.delimiter)] = true;
  stops_[static_cast<unsigned char>(dialect.line_end)] = true;
}

void CsvTokenizer::next(std::vector<CsvField>& fields) {
  fields.clear();
  while (true) {
    const char* first = skip_blanks(at_);
    CsvField& field = fields.emplace_back();
    field.quoted = first != end_ && *first == '"';
    field.text = field.quoted ? read_quoted(fields.size() - 1) : read_plain();
    if (at_ == end_ || *at_++ == dialect_.line_end) break;
  }
  ++line_;
  if (fault_) throw CsvSyntaxError(*std::exchange(fault_, std::nullopt));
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

std::string_view CsvTokenizer::read_quoted(size_t position) {
  at_ = skip_blanks(at_) + 1;
  const char* start = at_;
  char* out = at_;
  const int64_t first_line = line_;
  while (true) {
    auto* quote = static_cast<char*>(std::memchr(at_, '"', static_cast<size_t>(end_ - at_)));
    if (quote == nullptr) {
      const bool hides_rows = format::trim({start, end_}).find(dialect_.line_end) != kNone;
      fault_.emplace("a quote is opened and never closed", position, hides_rows);
      at_ = end_;
      return {};
    }
    if (std::string_view(at_, quote).find(dialect_.line_end) != kNone)
      line_ += std::count(at_, quote, dialect_.line_end);
    out = out == at_ ? quote : std::copy(at_, quote, out);
    at_ = quote + 1;
    if (at_ == end_ || *at_ != '"') break;
    *out++ = *at_++;
  }
  while (!ends_field(at_) && (*at_ == ' ' || *at_ == '\r')) ++at_;
  if (!ends_field(at_)) {
    if (line_ > first_line) {
      fault_.emplace(
          std::format("a quote is opened, and the one that would close it, on line {}, has text after it",
                      line_),
          position, true);
    } else if (!fault_) {
      fault_.emplace("there is text after the closing quote; inside quotes, a quote is written twice",
                     position, false);
    }
    read_plain();
  }
  return {start, out};
}

size_t whole_records_size(std::string_view text, CsvDialect dialect) {
  size_t size = 0;
  for (size_t outside = 0; outside < text.size();) {
    const size_t quote = text.find('"', outside);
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
