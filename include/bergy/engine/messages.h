// How bergy's messages name things, and how a front end gives options and tools its own spelling.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace bergy {

struct TableMetadata;

/// Such as `snapshot 7312 (append, 2026-03-02 10:15:07 UTC)`.
std::string describe_snapshot(const TableMetadata& metadata, int64_t snapshot_id);

/// An error, warning or note names an option as `options.merge_schema` or `options.remember = 0`, and a tool
/// as `tools.check_table`, backticks included. This gives that form for any value; a backtick in it is
/// doubled.
std::string option_in_message(std::string_view name, std::string_view value);

struct Spelling {
  /// Such as `--remember 0`. The value is empty if the message gives none.
  std::function<std::string(const std::string& name, const std::string& value)> option;
  /// Such as `bergy check`, for the name of a function in bergy/tools/.
  std::function<std::string(const std::string& name)> tool;
};

/// The message with each option and tool in the caller's spelling. All else stays as it is.
std::string respell(std::string_view message, const Spelling& spelling);

}  // namespace bergy
