#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bergy::ingest {

enum class InputFormat : uint8_t { kCsv, kJsonLines, kDebezium, kParquet };

enum class DateOrder : uint8_t { kUnknown, kDayFirst, kMonthFirst };

/// How a file spells what could be read in two ways. What is not said here is never guessed.
struct Spelling {
  /// For dates such as `01/02/2024`.
  DateOrder date_order = DateOrder::kUnknown;
  /// `.` or `,`. When it is set, the other one may group thousands.
  std::optional<char> decimal_mark;
  /// For times and timestamps that are written as integers: the nanoseconds in one unit.
  std::optional<int64_t> nanos_per_tick;
};

struct ReadOptions {
  /// If absent, each file's first bytes and name decide.
  std::optional<InputFormat> format;
  Spelling spelling;

  /// If absent, the header line decides.
  std::optional<char> delimiter;
  /// The line of a CSV file that has the column names. Those above it are skipped.
  std::optional<int64_t> header_line;
  /// The column names of a CSV file that has no header.
  std::vector<std::string> column_names;
  /// What means NULL in a CSV file, besides an empty field. Text in quotes never does.
  std::vector<std::string> null_texts;
};

}  // namespace bergy::ingest
