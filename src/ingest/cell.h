#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/error.h"

namespace bergy::ingest {

/// A value of a text file as it was written, before it has a type. A row is an object.
/// The views last until the parser moves on to the next row.
struct Cell {
  enum class Kind : uint8_t {
    kNull,
    /// A CSV field, which may be of any type.
    kUntyped,
    kString,
    kNumber,
    kBoolean,
    kList,
    kObject,
  };

  Kind kind = Kind::kNull;
  /// Its column, or its key in the object that holds it.
  std::string_view name;
  std::string_view text;
  std::vector<Cell> items;

  bool is_nested() const { return kind >= Kind::kList; }
  /// The member with exactly this name, or null.
  const Cell* find(std::string_view key) const;
};

/// The cell as compact JSON, with numbers as they were written.
std::string to_json(const Cell& cell);

/// Text from a file for a message: in quotes, on one line, and cut if it is long.
std::string quote_value(std::string_view text);

/// A fault in one value. Whoever knows the file and the line adds them.
class CellError : public InvalidInputError {
 public:
  using InvalidInputError::InvalidInputError;

  /// Such as `address.city`; empty for a fault of the whole row.
  const std::string& column() const { return column_; }
  void add_parent(std::string_view name);

 private:
  std::string column_;
};

/// Such as `orders.csv, line 7`.
std::string describe_line(std::string_view file, int64_t line);
[[noreturn]] void fail_at_line(std::string_view file, int64_t line, std::string_view problem);
[[noreturn]] void fail_at_line(std::string_view file, int64_t line, const CellError& error);

}  // namespace bergy::ingest
