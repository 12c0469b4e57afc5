#include "base/redaction.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace bergy {
namespace {

constexpr std::string_view kHiddenText = "***";
constexpr std::string_view kUrlEnds = " \t\r\n";

/// `text` follows the colon of `NAME:`, which may be a host with its port or a user with a password.
/// People do not escape passwords, so one may hold any of `/?#@`, and spaces.
size_t password_length(std::string_view text) {
  constexpr size_t kNone = std::string_view::npos;
  const std::string_view word = text.substr(0, text.find_first_of(kUrlEnds));
  const bool has_at_in_authority = word.substr(0, word.find_first_of("/?")).find('@') != kNone;
  const size_t digits = std::min(word.find_first_not_of("0123456789"), word.size());
  const bool is_port = digits > 0 && digits <= 5 && word.find_first_not_of("/?:,;.'\")", digits) != digits;
  if (word.empty() || (!has_at_in_authority && (is_port || (digits > 0 && digits == word.size())))) return 0;
  if (const size_t at = word.rfind('@'); at != kNone) return at;
  // DuckDB cuts short the line that it quotes.
  if (word.ends_with("...")) return word.size() - 3;
  const size_t at = text.substr(0, text.find_first_of("\n/")).find('@');
  return at == kNone ? 0 : at;
}

void hide_user_passwords(std::string& text) {
  // One slash is enough, since a URL that was taken for a path has lost the other.
  for (size_t at = text.find(":/"); at != std::string::npos; at = text.find(":/", at + 1)) {
    const size_t colon = text.find_first_of(":/[ \t\r\n", text.find_first_not_of('/', at + 1));
    if (colon == std::string::npos || text[colon] != ':') continue;
    if (const size_t length = password_length(std::string_view(text).substr(colon + 1)); length > 0)
      text.replace(colon + 1, length, kHiddenText);
  }
}

void hide_query_secrets(std::string& text) {
  static constexpr auto kSecretNames =
      std::to_array<std::string_view>({"password", "passwd", "pwd", "secret", "token", "sig", "signature",
                                       "accountkey", "api_key", "apikey"});
  constexpr size_t kLongestName = 40;
  for (size_t equals = text.find('='); equals != std::string::npos; equals = text.find('=', equals + 1)) {
    const size_t start = equals - std::min(equals, kLongestName);
    const std::string before = to_lower(std::string_view(text).substr(start, equals - start));
    const size_t separator = before.find_last_of("?&; \n");
    const bool is_in_query =
        separator != std::string::npos && kUrlEnds.find(before[separator]) == kUrlEnds.npos;
    // libpq also takes `host=db password=secret`.
    if (!is_in_query && !before.ends_with("password")) continue;
    if (std::ranges::none_of(kSecretNames, [&](std::string_view name) { return before.ends_with(name); }))
      continue;
    size_t end = std::min(text.find_first_of("& \t\r\n", equals), text.size());
    // The message's own punctuation stays.
    while (end > equals + 1 && std::string_view(":,;'\")").find(text[end - 1]) != std::string_view::npos)
      --end;
    if (end > equals + 1) text.replace(equals + 1, end - equals - 1, kHiddenText);
  }
}

}  // namespace

std::string without_passwords(std::string_view message) {
  std::string text(message);
  hide_query_secrets(text);
  hide_user_passwords(text);
  return text;
}

}  // namespace bergy
