// What all text files have in common: they are cut into blocks of whole rows, which threads parse.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/cell.h"
#include "ingest/files/text_stream.h"

namespace bergy::ingest {

/// Whole rows of a file, so that blocks can be parsed on different threads.
struct TextBlock {
  std::string text;
  int64_t first_line = 1;
  int64_t lines = 0;
  /// The last line of the block before, unless it is very long.
  std::string line_above;
  /// The part of the stored file that it stands for, for progress.
  int64_t stored_bytes = 0;
  bool is_first = false;
  bool is_last = false;
};

/// Enough of a file to find its layout.
struct TextStart {
  std::string text;
  bool is_whole_file = false;
};

TextStart read_start(TextStream stream);

using RowVisitor = std::function<void(const Cell& row, const Place& place)>;

/// The syntax of one text file. Any number of threads may use it at once.
class TextFormat {
 public:
  /// Where the rows start, and how lines end.
  struct Layout {
    size_t header_bytes = 0;
    int64_t first_line = 1;
    char line_end = '\n';
    /// Of a CSV file.
    char delimiter = '\0';
    /// What messages call a line.
    std::string_view unit = "line";
  };

  /// The file must outlast this.
  TextFormat(const SourceFile& file, std::string encoding) : file_(file), encoding_(std::move(encoding)) {}
  virtual ~TextFormat() = default;

  TextStream open() const { return {file_, encoding_}; }
  const Layout& layout() const { return layout_; }
  Place place_of(int64_t line) const { return {file_.name(), layout_.unit, line}; }

  /// The columns that every row has; none if each row names its own.
  virtual std::vector<std::string> columns() const { return {}; }

  /// The length of the whole rows at the start of `text`, which starts with a row.
  virtual size_t whole_rows_size(std::string_view text) const = 0;
  virtual int64_t count_lines(std::string_view whole_rows) const;
  /// May cut a footer off the block. A row is bad if it does not parse, or if `visit` throws CellError.
  /// Throws InvalidInputError where it is not known which rows follow.
  virtual void for_each_row(TextBlock& block, const RowVisitor& visit,
                            const BadRowHandler& set_aside) const = 0;

 protected:
  const SourceFile& file_;
  Layout layout_;

 private:
  std::string encoding_;
};

/// Cuts a file into blocks of whole rows; there is at least one. One thread at a time.
class BlockReader {
 public:
  static constexpr size_t kBlockBytes = size_t{4} << 20;

  BlockReader(const TextFormat& format, size_t longest_row, int64_t most_lines);

  /// Takes the memory of `spare`, an earlier block's text, if there is a block: new memory is slow to touch.
  std::optional<TextBlock> next(std::string& spare, size_t block_bytes = kBlockBytes);

 private:
  const TextFormat& format_;
  size_t longest_row_;
  int64_t most_lines_;
  TextStream stream_;
  std::string rest_;
  std::string last_line_;
  int64_t next_line_;
  int64_t stored_bytes_read_ = 0;
  bool has_started_ = false;
  bool has_ended_ = false;
};

/// Throws CellError unless it is.
void require_utf8(std::string_view text, std::string_view column);

}  // namespace bergy::ingest
