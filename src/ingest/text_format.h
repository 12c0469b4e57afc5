#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/cell.h"
#include "ingest/source_file.h"

namespace bergy::ingest {

/// Whole rows of a file, so that blocks can be parsed on different threads.
struct TextBlock {
  std::string text;
  int64_t first_line = 1;
  /// The part of the stored file that it stands for, for progress.
  int64_t stored_bytes = 0;
};

using RowVisitor = std::function<void(const Cell& row, int64_t line)>;

/// The syntax of one text file. Any number of threads may use it at once.
class TextFormat {
 public:
  /// Where the rows start, and how lines end.
  struct Layout {
    size_t header_bytes = 0;
    int64_t first_line = 1;
    char line_end = '\n';
  };

  /// What the file's kind says about its values.
  struct Habits {
    /// It comes from a place where `1.234` may well be a thousand and more.
    bool decimal_comma = false;
    /// A date may be a count of days since 1970.
    bool counted_days = false;
  };

  virtual ~TextFormat() = default;

  virtual Layout layout() const { return {}; }
  /// The columns that every row has; none if each row names its own.
  virtual std::vector<std::string> columns() const { return {}; }
  virtual Habits habits() const { return {}; }

  /// The length of the whole rows at the start of `text`, which starts with a row.
  virtual size_t whole_rows_size(std::string_view text) const = 0;
  /// Changes the block's text. Throws InvalidInputError with the file and line, also for a CellError
  /// that `visit` throws.
  virtual void for_each_row(TextBlock& block, const RowVisitor& visit) const = 0;
};

/// Cuts a file into blocks of valid rows. One thread at a time.
class BlockReader {
 public:
  BlockReader(const SourceFile& file, const TextFormat& format);

  std::optional<TextBlock> next();

 private:
  std::string name_;
  const TextFormat& format_;
  TextFormat::Layout layout_;
  TextStream stream_;
  std::string rest_;
  int64_t next_line_;
  int64_t stored_bytes_read_ = 0;
};

/// Throws InvalidInputError, with the line, unless the text is UTF-8.
void require_utf8(std::string_view text, std::string_view file, int64_t first_line, char line_end);

}  // namespace bergy::ingest
