// The values of a text file before they have types, and what can be wrong with them.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/error.h"
#include "bergy/types.h"
#include "ingest/values/plain_value.h"

namespace bergy::ingest {

/// A value of a text file as it was written, before it has a type. A row is an object.
/// The views last until the parser moves on to the next row.
struct Cell {
  enum class Kind : uint8_t {
    kNull,
    /// A CSV field, which may be of any type.
    kUntyped,
    /// A sheet's text cell, which may be of any type too, though digits alone are likely a code.
    kSheetText,
    /// Such as `#DIV/0!` in a sheet; with no text, a formula that was never computed.
    kSheetError,
    kString,
    kNumber,
    kBoolean,
    kList,
    kObject,
  };

  Kind kind = Kind::kNull;
  /// Of a CSV field.
  bool is_quoted = false;
  /// Of a row: all rows of its file have the same names in the same order.
  bool has_header = false;
  /// Of a row: it is the first half of a change, and must not be loaded if the next row is bad.
  bool needs_next = false;
  /// Of a NULL in a change event: the value is the one that the row had.
  bool is_unchanged = false;
  /// Its column, or its key in the object that holds it.
  std::string_view name;
  std::string_view text;
  /// What `text` means, if that is plain to see. A reader may leave it unset.
  PlainValue plain;
  std::vector<Cell> items;
  /// The type that the file's own schema gives it, also if it is NULL.
  const Type* declared = nullptr;
  /// Set if the file has an encoding of its own for it. It is of the declared type, and replaces `text`.
  const Value* value = nullptr;

  bool is_nested() const { return kind >= Kind::kList; }
  bool is_untyped() const { return kind == Kind::kUntyped || kind == Kind::kSheetText; }
  /// The member with exactly this name, or null.
  const Cell* find(std::string_view key) const;
};

/// As `==`, for short texts such as each row's keys, which a call to memcmp would slow down.
[[gnu::always_inline]] inline bool is_same_text(std::string_view one, std::string_view other) {
  const size_t size = one.size();
  if (size != other.size()) return false;
  // The first and the last bytes, which may overlap, are all of them.
  const auto ends_match = [&](size_t bytes) {
    return std::memcmp(one.data(), other.data(), bytes) == 0 &&
           std::memcmp(&one[size - bytes], &other[size - bytes], bytes) == 0;
  };
  if (size >= 8) return size <= 16 ? ends_match(8) : one == other;
  if (size >= 4) return ends_match(4);
  return size >= 2 ? ends_match(2) : size == 0 || one[0] == other[0];
}

/// The cell as compact JSON, with numbers as they were written.
std::string to_json(const Cell& cell);

/// Text from a file for a message: in quotes, on one line, and cut if it is long.
std::string quote_value(std::string_view text);

/// An option with a value from a file, in quotes, for a message.
std::string quoted_option(std::string_view name, std::string_view value);

/// A fault in one value. Whoever knows the file and the line adds them.
class CellError : public InvalidInputError {
 public:
  explicit CellError(const std::string& problem, std::string column = "")
      : InvalidInputError(problem), column_(std::move(column)) {}

  /// Such as `address.city`; empty for a fault of the whole row.
  const std::string& column() const { return column_; }
  void add_parent(std::string_view name);

  /// A column of another type would take the value.
  bool is_misfit = false;
  /// The further faults of the same row.
  std::vector<CellError> others;

 private:
  std::string column_;
};

CellError misfit(const std::string& problem);

/// Runs `work`, and adds the name to the path of its error.
template <typename Work>
void within(std::string_view name, const Work& work) {
  try {
    work();
  } catch (CellError& error) {
    error.add_parent(name.empty() ? "\"\"" : name);
    throw;
  }
}

/// Where a row is. The views must outlast it.
struct Place {
  std::string_view file;
  /// What `number` counts: a line, a sheet's row, or an item of an array.
  std::string_view unit = "line";
  int64_t number = 0;
};

/// Such as `orders.csv, line 7`.
std::string describe_place(const Place& place);
/// The column may be empty.
std::string describe_fault(const Place& place, std::string_view column, std::string_view problem);
[[noreturn]] void fail_at(const Place& place, std::string_view column, std::string_view problem);

struct BadRow {
  Place place;
  CellError fault;
  /// As the file has it, or as JSON if that is not text.
  std::string text;
};

/// Takes the rows that cannot be loaded. What it throws stops the reading.
using BadRowHandler = std::function<void(BadRow)>;

}  // namespace bergy::ingest
