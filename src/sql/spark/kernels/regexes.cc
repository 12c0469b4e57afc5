// The functions that take one of Java's regular expressions.
#include <unicode/regex.h>

#include "base/formatted.h"
#include "base/text.h"
#include "sql/spark/kernels/java_regex.h"
#include "sql/spark/kernels/kernel.h"

namespace bergy::sql::spark {
namespace {

class Regex {
 public:
  explicit Regex(std::string_view pattern)
      : pattern_(pattern), matcher_(icu::UnicodeString::fromUTF8(to_icu_pattern(pattern)), 0, status_) {
    // Some seconds for one value, since nothing can interrupt a pattern that backtracks without end.
    matcher_.setTimeLimit(50'000, status_);
    check();
  }

  void start(std::string_view text) {
    text_ = icu::UnicodeString::fromUTF8(text);
    matcher_.reset(text_);
    copied_ = 0;
  }

  bool find() {
    const bool found = matcher_.find(status_) != 0;
    check();
    // Java would go on in the middle of the character, and so cut it in two.
    if (found && is_empty() && U16_IS_LEAD(text_.charAt(end())) && cuts_)
      throw_unsupported("an empty match before a character beyond U+FFFF");
    return found;
  }
  /// For a caller that goes on after the first match.
  bool find_next() {
    cuts_ = true;
    return find();
  }

  int32_t begin() { return matcher_.start(status_); }
  int32_t end() { return matcher_.end(status_); }
  bool is_empty() { return begin() == end(); }

  std::string group(int64_t number) {
    if (number < 0 || number > matcher_.groupCount())
      throw_invalid(formatted("the regular expression '{}' has no group {}", pattern_, number));
    std::string bytes;
    return matcher_.group(static_cast<int32_t>(number), status_).toUTF8String(bytes);
  }

  /// The text between the last call's match and this one.
  std::string text_before_match() { return slice(std::exchange(copied_, end()), begin()); }
  std::string rest() const { return slice(copied_, text_.length()); }

  /// With `$1`, `${name}` and backslashes as in Java.
  std::string replacement(std::string_view spelling) {
    std::string text;
    const auto digit_at = [&](size_t i) {
      return i < spelling.size() && spelling[i] >= '0' && spelling[i] <= '9' ? spelling[i] - '0' : -1;
    };
    for (size_t i = 0; i < spelling.size(); ++i) {
      const size_t close =
          spelling.substr(i).starts_with("${") ? spelling.find('}', i) : std::string_view::npos;
      if (close != std::string_view::npos) {
        const auto name = icu::UnicodeString::fromUTF8(spelling.substr(i + 2, close - i - 2));
        const int32_t number = matcher_.pattern().groupNumberFromName(name, status_);
        check();
        text += group(number);
        i = close;
      } else if (spelling[i] == '$' && digit_at(i + 1) >= 0) {
        int number = digit_at(++i);
        while (digit_at(i + 1) >= 0 && (number * 10) + digit_at(i + 1) <= matcher_.groupCount())
          number = (number * 10) + digit_at(++i);
        text += group(number);
      } else if (spelling[i] == '$' || (spelling[i] == '\\' && ++i == spelling.size())) {
        throw_invalid(formatted(
            "the replacement '{}' has a $ or a backslash that needs a backslash before it", spelling));
      } else {
        text += spelling[i];
      }
    }
    return text;
  }

  /// Into at most `limit` parts, if that is positive.
  std::vector<std::string> split(std::string_view text, int64_t limit) {
    std::vector<std::string> parts;
    start(text);
    while ((limit <= 0 || std::ssize(parts) + 1 < limit) && find_next()) {
      if (end() > 0) parts.push_back(text_before_match());
    }
    parts.push_back(rest());
    return parts;
  }

 private:
  void check() const {
    if (U_FAILURE(status_))
      throw_invalid(
          formatted("the regular expression '{}' cannot be used: {}", pattern_, u_errorName(status_)));
  }
  std::string slice(int32_t from, int32_t to) const {
    std::string bytes;
    return text_.tempSubStringBetween(from, to).toUTF8String(bytes);
  }

  std::string pattern_;
  UErrorCode status_ = U_ZERO_ERROR;
  icu::UnicodeString text_;
  icu::RegexMatcher matcher_;
  int32_t copied_ = 0;
  bool cuts_ = false;
};

/// The second argument, at the start of the first.
Regex& started_regex(KernelRow& row) {
  auto& regex = row.prepared<Regex>(1);
  regex.start(row.text(0));
  return regex;
}

void replace_matches(KernelRow& row) {
  if (row.integer(3) < 1) return row.fail("the position of regexp_replace counts from 1");
  const std::string_view skipped = utf8_prefix(row.text(0), row.integer(3) - 1);
  if (!skipped.empty() &&
      std::ranges::any_of(row.text(0), [](char c) { return static_cast<uint8_t>(c) >= 0xF0; }))
    throw_unsupported("a position in text with a character beyond U+FFFF");
  if (row.integer(3) > 1 && skipped.size() == row.text(0).size()) return row.set_text(skipped);
  auto& regex = row.prepared<Regex>(1);
  regex.start(row.text(0).substr(skipped.size()));
  std::string result(skipped);
  while (regex.find_next()) result.append(regex.text_before_match()).append(regex.replacement(row.text(2)));
  row.set_text(result + regex.rest());
}

void split_by_regex(KernelRow& row) {
  std::string_view text = row.text(0);
  const int64_t limit = row.integer(2);
  if (!row.text(1).empty() || text.empty()) return row.set_texts(row.prepared<Regex>(1).split(text, limit));
  std::vector<std::string> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size()))
    characters.emplace_back(std::ssize(characters) + 1 == limit ? text : utf8_prefix(text, 1));
  row.set_texts(characters);
}

void text_to_map(KernelRow& row) {
  duckdb::vector<Datum> keys;
  duckdb::vector<Datum> values;
  std::set<std::string> seen;
  if (row.text(1).empty() || row.text(2).empty()) throw_unsupported("an empty delimiter in str_to_map");
  for (const std::string& pair : row.prepared<Regex>(1).split(row.text(0), -1)) {
    const std::vector<std::string> parts = row.prepared<Regex>(2).split(pair, 2);
    if (!seen.insert(parts[0]).second) return row.fail(formatted("the map has the key '{}' twice", parts[0]));
    keys.emplace_back(parts[0]);
    values.push_back(parts.size() > 1 ? Datum(parts[1]) : Datum(LogicalType::VARCHAR));
  }
  row.set_value(Datum::MAP(LogicalType::VARCHAR, LogicalType::VARCHAR, std::move(keys), std::move(values)));
}

/// Only for a plain address with a scheme and a host, of which it is clear what Java's URI makes.
void parse_url(KernelRow& row) {
  thread_local Regex address(
      R"(\A([a-zA-Z][a-zA-Z0-9+.-]*)://((?:([\w:.~-]+)@)?((?:[a-zA-Z0-9]++(?:-++[a-zA-Z0-9]++)*+\.)*[a-zA-Z][a-zA-Z0-9]*+|(?:(?:1?\d?\d|2[0-4]\d|25[0-5])\.){3}(?:1?\d?\d|2[0-4]\d|25[0-5]))(?::\d{1,5})?))"
      R"((((?:/[\w/.~!*'():@&=+$,;%-]*+)?)(\?[\w/.~!*'():@&=+$,;%?-]*+)?)(#[\w/.~!*'():@&=+$,;%?-]*+)?\z)");
  thread_local Regex bad_escape(R"(%(?!\p{XDigit}{2}))");
  address.start(row.text(0));
  bad_escape.start(row.text(0));
  if (!address.find() || bad_escape.find())
    throw_unsupported(formatted("parse_url of '{}'", utf8_prefix(row.text(0), 100)));
  constexpr std::array<std::string_view, 8> kParts = {"PROTOCOL", "AUTHORITY", "USERINFO", "HOST",
                                                      "FILE",     "PATH",      "QUERY",    "REF"};
  const auto* part = std::ranges::find(kParts, row.text(1));
  if (part == kParts.end() || (row.size() > 2 && *part != "QUERY")) return row.set_null();
  std::string text = address.group(part - kParts.begin() + 1);
  if (text.empty() && *part != "FILE" && *part != "PATH") return row.set_null();
  if (*part == "QUERY" || *part == "REF") text.erase(0, 1);
  if (row.size() == 2) return row.set_text(text);
  Regex value(formatted("(&|^){}=([^&]*)", row.text(2)));
  value.start(text);
  value.find() ? row.set_text(value.group(2)) : row.set_null();
}

/// Gives the pattern of a LIKE back, unless its escape character stands where Spark refuses one.
void check_like_pattern(KernelRow& row) {
  const std::string_view pattern = row.text(0);
  const std::string_view escape = row.text(1);
  for (size_t i = pattern.find(escape); i != std::string_view::npos; i = pattern.find(escape, i + 2)) {
    if (i + 1 == pattern.size() ||
        (pattern[i + 1] != '%' && pattern[i + 1] != '_' && pattern[i + 1] != escape.front()))
      return row.fail(formatted("in the pattern '{}', {} must stand before %, _ or itself", pattern, escape));
  }
  row.set_text(pattern);
}

constexpr auto kRegexKernels = std::to_array<Kernel>({
    {"rlike", [](KernelRow& row) { row.set_integer(started_regex(row).find() ? 1 : 0); }},
    {"regexp_extract",
     [](KernelRow& row) {
       Regex& regex = started_regex(row);
       row.set_text(regex.find() ? regex.group(row.integer(2)) : "");
     }},
    {"regexp_extract_all",
     [](KernelRow& row) {
       std::vector<std::string> found;
       for (Regex& regex = started_regex(row); regex.find_next();)
         found.push_back(regex.group(row.integer(2)));
       row.set_texts(found);
     }},
    {"regexp_instr",
     [](KernelRow& row) {
       Regex& regex = started_regex(row);
       row.set_integer(regex.find() ? regex.begin() + 1 : 0);
     }},
    {"regexp_replace", replace_matches},
    {"split", split_by_regex},
    {"str_to_map", text_to_map},
    {"parse_url", parse_url},
    {"like_pattern", check_like_pattern},
});

}  // namespace

std::span<const Kernel> regex_kernels() { return kRegexKernels; }

}  // namespace bergy::sql::spark
