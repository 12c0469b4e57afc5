// Splits CSV text into records and fields.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/read_options.h"
#include "ingest/text/marks.h"

namespace bergy::ingest {

struct CsvDialect {
  char delimiter = ',';
  /// `\r` only in files that end their lines with nothing else.
  char line_end = '\n';
  /// 0 for none.
  char quote = '"';
  Escapes escapes = Escapes::kNone;
};

struct CsvField {
  std::string_view text;
  bool quoted = false;
};

struct CsvFault {
  std::string problem;
  size_t field = 0;
  /// The record takes in lines that may be rows of their own.
  bool hides_rows = false;
};

/// Arrow's parser will not do: it takes a quote that is never closed for the start of a long value, and it
/// counts rows where our messages need lines.
class CsvTokenizer {
 public:
  /// The fields point into `text`, or into the tokenizer if it has undone doubled quotes or escapes.
  CsvTokenizer(std::string_view text, CsvDialect dialect, int64_t first_line);

  /// Passes the record at `offset()`, also if it is malformed. A blank line has one empty field.
  std::optional<CsvFault> next(std::vector<CsvField>& fields);

  /// Where the next record starts.
  int64_t line() const { return line_; }
  size_t offset() const { return at_; }

 private:
  size_t read_simple_fields(std::vector<CsvField>& fields, size_t count);
  CsvField read_field(size_t position);
  std::string_view read_plain();
  CsvField read_escaped();
  std::string_view read_quoted(size_t position);
  void copy(std::string_view part);
  void copy_character();
  std::string_view copied_since(size_t start) const { return {copies_.get() + start, copied_ - start}; }
  size_t skip_blanks(size_t from) const;
  bool ends_field(size_t at) const {
    return at == text_.size() || text_[at] == dialect_.delimiter || text_[at] == dialect_.line_end;
  }

  std::string_view text_;
  size_t at_ = 0;
  CsvDialect dialect_;
  /// Delimiters, line ends and quotes.
  Marks<3> marks_;
  /// As long as the text, once it is needed, so that it never moves.
  std::unique_ptr<char[]> copies_;
  size_t copied_ = 0;
  int64_t line_;
  std::optional<CsvFault> fault_;
};

/// The length of the records at the start of `text` whose line end has been seen.
size_t whole_records_size(std::string_view text, CsvDialect dialect);

}  // namespace bergy::ingest
