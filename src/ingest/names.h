// Matches a file's column names to a table's, however they are spelt.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/types.h"
#include "ingest/notes.h"

// `Placed At`, `placedAt` and `placed_at` are one name: letter case, spaces, `_`, `-` and the encoding of
// accents count only to break a tie. Dots mean nothing special.
namespace bergy::ingest {

using Names = std::vector<std::string>;

/// Of fields, cells, or anything else that has a `name`.
template <typename Item>
Names names_of(const std::vector<Item>& items) {
  Names names;
  for (const Item& item : items) names.emplace_back(item.name);
  return names;
}

/// The same for all spellings of a name.
std::string loose_key(std::string_view name);

/// For each given name, the position of the known one that it means. No position is given twice.
std::vector<std::optional<size_t>> match_names(const Names& known, const Names& given);
std::optional<size_t> find_name(const Names& known, std::string_view name);
std::optional<size_t> find_field(const std::vector<Field>& fields, std::string_view name);
/// For each known name, whether one of the given ones means it.
std::vector<bool> mark_names(const Names& known, const Names& given);

/// The items whose names, which are `known`, are meant by none of the given ones.
template <typename Item>
std::vector<Item> without_names(const std::vector<Item>& items, const Names& known, const Names& given) {
  const std::vector<bool> is_meant = mark_names(known, given);
  std::vector<Item> rest;
  for (size_t i = 0; i < items.size(); ++i) {
    if (!is_meant[i]) rest.push_back(items[i]);
  }
  return rest;
}

/// Tells of a name that differs from its column's in more than letter case.
void note_match(std::string_view name, std::string_view column, Notes& notes);

/// What to tell a user whose file has a column that `fields` lack.
std::string describe_unknown_column(const std::vector<Field>& fields, std::string_view name, bool is_nested);

}  // namespace bergy::ingest
