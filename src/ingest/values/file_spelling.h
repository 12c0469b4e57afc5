// Holds what is settled about each column's decimal marks and dates in one file.
#pragma once

#include <exception>
#include <map>
#include <string>
#include <string_view>

#include "base/text.h"
#include "ingest/read_options.h"

namespace bergy::ingest {

/// How the columns of one file are spelt.
struct FileSpelling {
  /// Of a CSV file. Semicolons come from places where `1.234` may well be a thousand and more.
  char delimiter = '\0';
  /// Debezium's: a date may be a count of days since 1970, and bytes are in base64.
  bool has_events = false;
  /// What the user said.
  Spelling given;
  /// Where a column's values add to that, by its name in small letters.
  std::map<std::string, Spelling> settled;
  /// Whether all values have been looked at.
  bool is_settled = false;

  const Spelling& of(std::string_view column) const {
    const auto found = settled.find(to_lower(column));
    return found == settled.end() ? given : found->second;
  }
};

/// A value cannot be read until the rest of its column has been seen. The reading must start again after
/// that, which spares files with only plain values a second pass.
class SpellingUnsettled : public std::exception {};

}  // namespace bergy::ingest
