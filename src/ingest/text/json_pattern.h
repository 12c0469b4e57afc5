// Reads a JSON text that differs from an earlier one only in its values, as most rows of a file do.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "ingest/cell.h"

namespace bergy::ingest {

/// Nothing unless it is a value. Takes NaN and Infinity too, which JSON lacks and Python writes.
std::optional<Cell::Kind> kind_of_bare_word(std::string_view word);

/// A text that was parsed, with gaps for its scalars and its lists of scalars. Another text with the same
/// bytes between the gaps has the same keys and nesting, and so only its values need to be read.
class JsonPattern {
 public:
  /// Gives the text of a string with escapes, from what lies between its quotes. Nothing if one is wrong.
  using Unescape = std::function<std::optional<std::string_view>(std::string_view escaped)>;

  explicit JsonPattern(Unescape unescape) : unescape_(std::move(unescape)) {}

  /// `tokens` are the parts of `text` that are scalars or the `[` of a list, in order. The text and the cells
  /// must stay where they are until `forget`.
  void learn(std::string_view text, std::span<const std::string_view> tokens, Cell& root);
  void forget() { gaps_.clear(); }

  /// Gives the cells the values of `text`, which is UTF-8. Returns false, having changed some, unless it is
  /// valid JSON that fits the pattern.
  bool fill(std::string_view text) const;

 private:
  struct Gap {
    std::string_view text_before;
    Cell* cell;
  };

  void add_gaps(Cell& cell, std::span<const std::string_view>& tokens);
  // Each of these gives the end of the value, or null if there is none at `at`.
  const char* read_scalar(const char* at, const char* end, Cell& cell) const;
  const char* read_escaped(const char* at, const char* end, Cell& cell) const;
  const char* read_list(const char* at, const char* end, Cell& cell) const;

  Unescape unescape_;
  std::vector<Gap> gaps_;
  /// After the last gap.
  std::string_view rest_;
};

}  // namespace bergy::ingest
