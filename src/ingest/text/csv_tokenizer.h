#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ingest/cell.h"

namespace bergy::ingest {

struct CsvDialect {
  char delimiter = ',';
  /// `\r` only in files that end their lines with nothing else.
  char line_end = '\n';
};

struct CsvField {
  std::string_view text;
  bool quoted = false;
};

class CsvSyntaxError : public CellError {
 public:
  CsvSyntaxError(const std::string& problem, size_t position, bool hides)
      : CellError(problem), field(position), hides_rows(hides) {}

  size_t field;
  /// The record takes in lines that may be rows of their own.
  bool hides_rows;
};

/// Splits text into records, as RFC 4180 has them. Arrow's parser will not do: it takes a quote that is
/// never closed for the start of a long value, and it counts rows where our messages need lines.
class CsvTokenizer {
 public:
  /// Doubled quotes are undone in place, so the fields point into `text`.
  CsvTokenizer(std::span<char> text, CsvDialect dialect, int64_t first_line);

  /// Reads the record at `offset()`. A blank line has one empty field.
  /// Throws CsvSyntaxError for a misplaced quote, having passed the record.
  void next(std::vector<CsvField>& fields);

  /// Where the next record starts.
  int64_t line() const { return line_; }
  size_t offset() const { return static_cast<size_t>(at_ - begin_); }

 private:
  std::string_view read_plain();
  std::string_view read_quoted(size_t position);
  char* skip_blanks(char* from) const;
  bool ends_field(const char* at) const { return at == end_ || stops_[static_cast<unsigned char>(*at)]; }

  char* begin_;
  char* at_;
  char* end_;
  CsvDialect dialect_;
  std::array<bool, 256> stops_{};
  int64_t line_;
  std::optional<CsvSyntaxError> fault_;
};

/// The length of the records at the start of `text` whose line end has been seen.
size_t whole_records_size(std::string_view text, CsvDialect dialect);

}  // namespace bergy::ingest
