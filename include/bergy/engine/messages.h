// Lets a front end name options and tools in bergy's messages as its own users write them.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace bergy {

/// An error, warning or note names an option as `options.merge_schema` or `options.remember = 0`, and a tool
/// as `tools.check`, backticks included. This gives that form for any value; a backtick in it is doubled.
std::string option_in_message(std::string_view name, std::string_view value);

struct Spelling {
  /// Such as `--remember 0`. The value is empty if the message gives none.
  std::function<std::string(const std::string& name, const std::string& value)> option;
  /// Goes before a tool's name, such as `bergy `.
  std::string tool_prefix;
};

/// The message with each option and tool in the caller's spelling. All else stays as it is.
std::string respell(std::string_view message, const Spelling& spelling);

}  // namespace bergy
