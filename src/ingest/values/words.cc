#include "ingest/values/words.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/cursor.h"
#include "ingest/values/moments.h"
#include "ingest/values/numbers.h"

namespace bergy::ingest {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kBooleanPairs{{
    {"true", "false"},
    {"yes", "no"},
    {"y", "n"},
    {"t", "f"},
    {"wahr", "falsch"},
    {"ja", "nein"},
    {"vrai", "faux"},
    {"oui", "non"},
    {"verdadero", "falso"},
}};

constexpr std::array<std::string_view, 9> kUsualNulls{"null", "na",  "n/a",  "#n/a", "none",
                                                      "nil",  "nat", "<na>", "\\n"};

constexpr std::array<std::string_view, 12> kWordsForTotals{
    "total", "totals", "grand total", "subtotal",      "sub-total", "sub total",
    "sum",   "summe",  "gesamt",      "zwischensumme", "totale",    "totaal"};

/// `word` is in small letters.
bool is_word(std::string_view text, std::string_view word) {
  return text.size() == word.size() && (text[0] | ' ') == (word[0] | ' ') && equals_ignoring_case(text, word);
}

}  // namespace

std::optional<bool> scan_boolean(std::string_view text) {
  const std::optional<BooleanWord> word = scan_boolean_word(text);
  return word && word->pair == 0 ? std::optional(word->value) : std::nullopt;
}

std::optional<BooleanWord> scan_boolean_word(std::string_view text) {
  if (text.empty() || text.size() > kBooleanPairs.back().first.size() || !is_letter(text[0])) return {};
  for (size_t pair = 0; pair < kBooleanPairs.size(); ++pair) {
    if (is_word(text, kBooleanPairs[pair].first)) return BooleanWord{true, pair};
    if (is_word(text, kBooleanPairs[pair].second)) return BooleanWord{false, pair};
  }
  return std::nullopt;
}

bool is_listed_null(std::string_view text) {
  return text.size() <= 4 && std::ranges::any_of(kUsualNulls, [&](auto word) { return is_word(text, word); });
}

bool is_null_word(std::string_view text, const std::vector<std::string>& chosen) {
  if (chosen.empty()) return is_usual_null(text);
  // A number that is still here was in quotes, which say that it is meant.
  return std::ranges::find(chosen, text) != chosen.end() && !scan_number(text);
}

bool means_null(std::string_view text, bool is_string, const std::vector<std::string>& chosen) {
  if (is_string) return !chosen.empty() && is_null_word(text, chosen);
  return text.empty() || is_null_word(text, chosen);
}

bool is_word_for_totals(std::string_view text) {
  if (text.empty() || !is_letter(text[0])) return false;
  if (text.ends_with(':')) text.remove_suffix(1);
  // Programs write `sum` as the name of a statistic, beside `count` and `mean`.
  return text != "sum" &&
         std::ranges::any_of(kWordsForTotals, [&](auto word) { return is_word(text, word); });
}

bool looks_like_value(std::string_view text) {
  // `25%` is as likely the name of a column.
  return (is_local_number(text) && !text.ends_with('%')) || scan_time(text) || scan_moment(text, {}) ||
         date_advice(text, {});
}

}  // namespace bergy::ingest
