// Recognises the words that files use for true, false, NULL and totals.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace bergy::ingest {

/// False if `trim` would surely leave it as it is. The text is not empty.
inline bool has_blank_end(std::string_view text) {
  return static_cast<unsigned char>(text.front()) <= ' ' || static_cast<unsigned char>(text.back()) <= ' ';
}

/// As `trim`, which few values need.
inline std::string_view trimmed(std::string_view text) {
  return !text.empty() && has_blank_end(text) ? trim(text) : text;
}

/// `true` or `false` in any letter case.
std::optional<bool> scan_boolean(std::string_view text);

struct BooleanWord {
  bool value = false;
  /// Which pair of opposites it is of. `true` and `false` are pair 0.
  size_t pair = 0;
};

/// Also `yes`, `Y`, `t`, and what spreadsheets write in other languages.
std::optional<BooleanWord> scan_boolean_word(std::string_view text);

bool is_listed_null(std::string_view text);
/// Such as `NULL`, `N/A` or `\N`. Most text is told from them by its first character.
inline bool is_usual_null(std::string_view text) {
  return !text.empty() && ((text[0] | ' ') == 'n' || text[0] == '#' || text[0] == '<' || text[0] == '\\') &&
         is_listed_null(text);
}
/// Whether it means NULL in a column that is not text. `chosen`, if there are any, replace the usual words.
bool is_null_word(std::string_view text, const std::vector<std::string>& chosen);

/// The same for any trimmed text. A format that has strings also has a NULL, so only `chosen` stand for it.
bool means_null(std::string_view text, bool is_string, const std::vector<std::string>& chosen);

/// Such as `Total`, `Subtotal:` or `Summe`.
bool is_word_for_totals(std::string_view text);

/// A number, a date or a time, in any spelling.
bool looks_like_value(std::string_view text);

}  // namespace bergy::ingest
