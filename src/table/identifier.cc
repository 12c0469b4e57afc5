// Parses and prints the dotted names of namespaces and tables.
#include "bergy/identifier.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/namespaces.h"
#include "bergy/error.h"

namespace bergy {
namespace {

/// Takes one level off the front of `rest`; nothing if it is malformed.
std::optional<std::string> take_level(std::string_view& rest) {
  if (!rest.starts_with('`') && !rest.starts_with('"')) {
    std::string level(rest.substr(0, rest.find('.')));
    rest.remove_prefix(level.size());
    return level;
  }
  const char quote = rest.front();
  std::string level;
  for (size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == quote && (++i == rest.size() || rest[i] != quote)) {
      rest.remove_prefix(i);
      return level;
    }
    level += rest[i];
  }
  return std::nullopt;
}

std::vector<std::string> split_name(const std::string& text) {
  std::vector<std::string> levels;
  for (std::string_view rest = text;; rest.remove_prefix(1)) {
    std::optional<std::string> level = take_level(rest);
    if (!level || level->empty() || !(rest.empty() || rest.starts_with('.'))) {
      throw InvalidInputError(
          formatted("'{}' is not a name: write it as sales.orders, or with backticks as `a name`", text));
    }
    levels.push_back(std::move(*level));
    if (rest.empty()) return levels;
  }
}

}  // namespace

Namespace::Namespace(const std::string& text) {
  if (!text.empty()) levels = split_name(text);
}

std::string Namespace::to_string() const { return join(levels, "."); }

Identifier::Identifier(const std::string& text) : parent(split_name(text)), name(parent.levels.back()) {
  parent.levels.pop_back();
  if (parent.levels.empty()) parent.levels.emplace_back(kDefaultNamespace);
}

std::string Identifier::to_string() const {
  return parent.levels.empty() ? name : formatted("{}.{}", parent.to_string(), name);
}

}  // namespace bergy
