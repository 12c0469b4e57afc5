#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bergy/types.h"
#include "ingest/read_options.h"
#include "ingest/text_format.h"
#include "ingest/text_values.h"

namespace bergy::ingest {

/// Reads text as a value of a given type: exactly, or not at all. Every function throws CellError.
class ValueReader {
 public:
  ValueReader(const Spelling& spelling, TextFormat::Habits habits) : spelling_(spelling), habits_(habits) {}

  /// The text with `.` for its decimal mark and no grouping. The result lasts until the next call.
  std::string_view plain_number(std::string_view text, const Type& type);

  static bool boolean(std::string_view text, const Type& type);
  /// These three take plain numbers. A decimal is returned unscaled.
  static int64_t integer(std::string_view text, const Type& type);
  static double floating(std::string_view text, const Type& type);
  static Int128 decimal(std::string_view text, const Type& type);

  /// These give the type's own unit.
  int32_t date(std::string_view text, const Type& type) const;
  int64_t time(std::string_view text, const Type& type) const;
  int64_t timestamp(std::string_view text, const Type& type) const;

  /// Any primitive type, as filters and defaults spell it.
  static Value other(std::string_view text, const Type& type);

 private:
  int64_t unusual_moment(std::string_view text, const Type& type) const;
  int64_t ticks(std::string_view text, int64_t count, const Type& type) const;

  Spelling spelling_;
  TextFormat::Habits habits_;
  std::string plain_;
};

}  // namespace bergy::ingest
