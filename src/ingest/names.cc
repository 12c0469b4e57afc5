#include "ingest/names.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <unordered_map>

#include "base/cursor.h"
#include "base/formatted.h"
#include "base/text.h"
#include "ingest/cell.h"

namespace bergy::ingest {
namespace {

std::string exact_key(std::string_view name) { return std::string(name); }

std::string folded_key(std::string_view name) {
  if (std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; })) return to_lower(name);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                                  UTF8PROC_IGNORE));
  const std::unique_ptr<void, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(name) : std::string(bytes, bytes + size);
}

}  // namespace

/// A mark at either end stays, as in `_id`, and so does one between digits, as in `q1_1`.
std::string loose_key(std::string_view name) {
  constexpr std::string_view kMarks = " _-";
  const std::string folded(trim(folded_key(name)));
  std::string key;
  for (size_t at = 0; at < folded.size();) {
    const size_t word = std::min(folded.find_first_not_of(kMarks, at), folded.size());
    const size_t end = std::min(folded.find_first_of(kMarks, word), folded.size());
    if (at == 0 || word == folded.size()) {
      key.append(folded, at, word - at);
    } else if (is_digit(folded[at - 1]) && is_digit(folded[word])) {
      key += '_';
    }
    key.append(folded, word, end - word);
    at = end;
  }
  return key;
}

std::vector<std::optional<size_t>> match_names(const Names& known, const Names& given) {
  std::vector<std::optional<size_t>> matches(given.size());
  std::vector<bool> is_taken(known.size());
  for (const auto key_of : std::array{exact_key, folded_key, loose_key}) {
    if (std::ranges::find(matches, std::optional<size_t>()) == matches.end()) break;
    std::unordered_multimap<std::string, size_t> free;
    for (size_t i = 0; i < known.size(); ++i) {
      if (!is_taken[i]) free.emplace(key_of(known[i]), i);
    }
    for (size_t i = 0; i < given.size(); ++i) {
      if (matches[i]) continue;
      const std::string key = key_of(given[i]);
      if (free.count(key) != 1) continue;
      matches[i] = free.extract(key).mapped();
      is_taken[*matches[i]] = true;
    }
  }
  return matches;
}

std::optional<size_t> find_name(const Names& known, std::string_view name) {
  return match_names(known, {std::string(name)}).front();
}

std::optional<size_t> find_field(const std::vector<Field>& fields, std::string_view name) {
  const auto same = std::ranges::find(fields, name, &Field::name);
  return same != fields.end() ? static_cast<size_t>(same - fields.begin())
                              : find_name(names_of(fields), name);
}

std::vector<bool> mark_names(const Names& known, const Names& given) {
  std::vector<bool> is_meant(known.size());
  for (const std::optional<size_t> match : match_names(known, given)) {
    if (match) is_meant[*match] = true;
  }
  return is_meant;
}

void note_match(std::string_view name, std::string_view column, Notes& notes) {
  if (!equals_ignoring_case(name, column)) notes.add(formatted("'{}' is the column {}", name, column));
}

std::string describe_unknown_column(const std::vector<Field>& fields, std::string_view name, bool is_nested) {
  const std::optional<std::string> closest = closest_name(name, names_of(fields));
  return formatted("the table has no such column{}; `options.merge_schema` adds it{}",
                   closest ? formatted(" (did you mean {}?)", *closest) : "",
                   is_nested ? "" : formatted(", and {} leaves it out", quoted_option("ignore", name)));
}

}  // namespace bergy::ingest
