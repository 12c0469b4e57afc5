// Java's patterns for dates and times, such as `yyyy-MM-dd HH:mm`, as Spark restricts them.
#pragma once

#include <map>
#include <vector>

#include "sql/spark/kernels/zones.h"

namespace bergy::sql::spark {

/// From 0 for Monday.
inline int64_t weekday_of(int64_t days) { return floor_mod<int64_t>(days + 3, 7); }

class TimePattern {
 public:
  /// Throws for a pattern that Spark refuses, and for the few letters that bergy lacks.
  explicit TimePattern(std::string_view pattern);

  /// A time without a zone has no `offset`.
  std::string format(int64_t local, std::optional<int64_t> offset) const;
  /// Nothing unless all of the text fits, and is a real date and time.
  std::optional<ParsedTime> parse(std::string_view text) const;

 private:
  /// A run of one letter, a bracket of an optional section, or else literal text.
  struct Part {
    char letter = 0;
    size_t count = 0;
    std::string literal;
  };
  using Fields = std::map<char, int64_t>;

  bool parse_section(size_t& index, std::string_view& text, Fields& fields) const;
  bool parse_part(size_t index, std::string_view& text, Fields& fields) const;
  size_t digits_reserved_after(size_t index) const;

  std::string pattern_;
  std::vector<Part> parts_;
};

}  // namespace bergy::sql::spark
