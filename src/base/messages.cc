// Finds the options and tools that a message names.
#include "bergy/engine/messages.h"

#include <optional>

namespace bergy {
namespace {

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// If `text` opens with an option or a tool, moves past it and gives it in the caller's spelling.
std::optional<std::string> take_mention(std::string_view& text, const Spelling& spelling) {
  std::string_view rest = text;
  const bool is_tool = skip(rest, "`tools.");
  if (!is_tool && !skip(rest, "`options.")) return std::nullopt;
  const std::string name(rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_")));
  rest.remove_prefix(name.size());
  std::string value;
  if (skip(rest, " = ")) {
    for (; !rest.empty() && (rest.front() != '`' || rest.starts_with("``")); rest.remove_prefix(1)) {
      value += rest.front();
      skip(rest, "`");
    }
  }
  if (name.empty() || !skip(rest, "`")) return std::nullopt;
  text = rest;
  return is_tool ? spelling.tool(name) : spelling.option(name, value);
}

}  // namespace

std::string option_in_message(std::string_view name, std::string_view value) {
  std::string text = "`options." + std::string(name) + " = ";
  for (const char letter : value) text.append(letter == '`' ? 2 : 1, letter);
  return text + '`';
}

std::string respell(std::string_view message, const Spelling& spelling) {
  std::string text;
  while (!message.empty()) {
    if (const std::optional<std::string> mention = take_mention(message, spelling)) {
      text += *mention;
    } else {
      text += message.front();
      message.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace bergy
