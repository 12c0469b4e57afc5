#include "sql/spark/kernels/java_regex.h"

#include <unicode/unistr.h>

#include <map>
#include <vector>

#include "base/formatted.h"
#include "base/text.h"
#include "sql/spark/kernels/kernel.h"

namespace bergy::sql::spark {
namespace {

constexpr std::string_view kLineEnds = R"(\n\r\x{85}\x{2028}\x{2029})";
constexpr std::string_view kNotInsideLineEnd = R"((?!(?<=\r)\n))";

/// In Java these know only ASCII.
const std::map<std::string, std::string_view, std::less<>>& ascii_classes() {
  static const std::map<std::string, std::string_view, std::less<>> kClasses = {
      {"d", "0-9"},
      {"w", "a-zA-Z0-9_"},
      {"s", R"(\x{9}-\x{d}\x{20})"},
      {"Digit", "0-9"},
      {"Lower", "a-z"},
      {"Upper", "A-Z"},
      {"Alpha", "a-zA-Z"},
      {"Alnum", "a-zA-Z0-9"},
      {"XDigit", "0-9a-fA-F"},
      {"Space", R"(\x{9}-\x{d}\x{20})"},
      {"Blank", R"(\x{9}\x{20})"},
      {"ASCII", R"(\x{0}-\x{7f})"},
      {"Cntrl", R"(\x{0}-\x{1f}\x{7f})"},
      {"Print", R"(\x{20}-\x{7e})"},
      {"Graph", R"(\x{21}-\x{7e})"},
      {"Punct", R"(\x{21}-\x{2f}\x{3a}-\x{40}\x{5b}-\x{60}\x{7b}-\x{7e})"}};
  return kClasses;
}

/// Spells out every literal, class and flag, so that none of ICU's own defaults applies.
class PatternRespeller {
 public:
  explicit PatternRespeller(std::string_view pattern) : whole_(pattern), rest_(pattern) {}

  std::string run() {
    while (!rest_.empty()) out_ += next_item();
    return out_.empty() ? "(?:)" : out_;
  }

 private:
  struct Flags {
    bool ignores_case = false;
    bool dot_matches_all = false;
    bool is_multiline = false;
  };

  [[noreturn]] void refuse_pattern() const {
    throw_unsupported(formatted("the regular expression '{}'", whole_));
  }

  bool accept(std::string_view text) {
    const bool found = rest_.starts_with(text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }
  std::string_view take(size_t length) {
    if (length > rest_.size()) refuse_pattern();
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }
  std::string_view take_through(char last) { return take(std::min(rest_.find(last), rest_.size()) + 1); }
  UChar32 take_character() {
    return icu::UnicodeString::fromUTF8(take(std::max<size_t>(utf8_prefix(rest_, 1).size(), 1))).char32At(0);
  }

  UChar32 take_hex(size_t length) {
    const std::string digits(take(length));
    if (length == 0 || length > 6 || digits.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos)
      refuse_pattern();
    const UChar32 code = std::stoi(digits, nullptr, 16);
    if (U_IS_SURROGATE(code)) refuse_pattern();
    return code;
  }

  /// A character, which may be escaped.
  UChar32 take_literal() {
    if (!accept("\\")) return take_character();
    if (accept("u")) return take_hex(4);
    if (accept("x{")) {
      const UChar32 code = take_hex(rest_.find('}'));
      accept("}");
      return code;
    }
    if (accept("x")) return take_hex(2);
    const UChar32 code = take_character();
    if (code >= 0x80 || std::isalnum(code) == 0) return code;
    const size_t control = std::string_view("tnrfae").find(static_cast<char>(code));
    if (control == std::string_view::npos) refuse_pattern();
    return "\t\n\r\f\a\x1B"[control];
  }

  /// For inside a class. Java ignores the case of ASCII letters only.
  std::string range(UChar32 first, UChar32 last) const {
    if (first > last) refuse_pattern();
    std::string text = formatted("\\x{{{:x}}}-\\x{{{:x}}}", first, last);
    for (UChar32 c = first; flags_.back().ignores_case && c <= std::min<UChar32>(last, 'z'); ++c) {
      if (std::isalpha(c) != 0) text += static_cast<char>(c ^ 0x20);
    }
    return text;
  }

  std::string literal(UChar32 code) const {
    return flags_.back().ignores_case ? "[" + range(code, code) + "]" : formatted("\\x{{{:x}}}", code);
  }

  /// `\d`, `\p{L}` and the like; empty if none is next.
  std::string named_class() {
    if (rest_.size() < 2 || rest_[0] != '\\' ||
        std::string_view("dDwWsSpP").find(rest_[1]) == std::string_view::npos)
      return "";
    const char letter = take(2).back();
    std::string name = to_lower({&letter, 1});
    if (name == "p") {
      name = accept("{") ? take_through('}') : take(1);
      if (name.ends_with('}')) name.pop_back();
      if (flags_.back().ignores_case &&
          (name == "Lower" || name == "Upper" || name == "Lu" || name == "Ll" || name == "Lt"))
        refuse_pattern();
      if (name.size() == 1 && std::islower(name[0]) != 0) refuse_pattern();
    }
    const char* negation = letter < 'a' ? "^" : "";
    if (const auto found = ascii_classes().find(name); found != ascii_classes().end())
      return formatted("[{}{}]", negation, found->second);
    if (name.size() <= 2) return formatted("[{}\\p{{gc={}}}]", negation, name);
    if (!name.starts_with("Is")) refuse_pattern();
    return formatted("[{}\\p{{{}={}}}]", negation, name.size() <= 4 ? "gc" : "sc", name.substr(2));
  }

  std::string bracket_class() {
    std::string text = accept("^") ? "[^" : "[";
    for (bool is_first = true; is_first || !accept("]"); is_first = false) {
      if (rest_.empty() || rest_.starts_with("&&")) refuse_pattern();
      if (const std::string named = accept("[") ? bracket_class() : named_class(); !named.empty()) {
        text += named;
        continue;
      }
      const UChar32 first = take_literal();
      const bool is_range = !rest_.starts_with("-]") && !rest_.starts_with("-[") && accept("-");
      text += range(first, is_range ? take_literal() : first);
    }
    return text + "]";
  }

  std::string open_group() {
    flags_.push_back(flags_.back());
    if (!accept("?")) return "(";
    for (const std::string_view kind : {":", "=", "!", ">", "<=", "<!"}) {
      if (accept(kind)) return formatted("(?{}", kind);
    }
    if (rest_.starts_with('<')) return formatted("(?{}", take_through('>'));
    for (bool is_on = true; !accept(":");) {
      if (accept(")")) {
        flags_.erase(flags_.end() - 2);
        return "";
      }
      switch (take(1).front()) {
        case '-': is_on = false; break;
        case 'i': flags_.back().ignores_case = is_on; break;
        case 's': flags_.back().dot_matches_all = is_on; break;
        case 'm': flags_.back().is_multiline = is_on; break;
        default: refuse_pattern();
      }
    }
    return "(?:";
  }

  static std::string end_of_text() {
    return formatted(R"((?:{}(?=(?:\r\n|[{}])?\z)))", kNotInsideLineEnd, kLineEnds);
  }

  std::string next_item() {
    const Flags flags = flags_.back();
    if (accept("(")) return open_group();
    if (accept(")")) {
      if (flags_.size() == 1) refuse_pattern();
      flags_.pop_back();
      return ")";
    }
    if (accept("[")) return bracket_class();
    if (rest_.starts_with('{')) return std::string(take_through('}'));
    if (std::string_view("*+?|").find(rest_.front()) != std::string_view::npos) return std::string(take(1));
    if (accept(".")) return flags.dot_matches_all ? R"([\x{0}-\x{10ffff}])" : formatted("[^{}]", kLineEnds);
    if (accept("^"))
      return flags.is_multiline ? formatted(R"((?:(?<![^{}]){}(?!\z)))", kLineEnds, kNotInsideLineEnd)
                                : R"((?:\A))";
    if (accept("$"))
      return flags.is_multiline ? formatted("(?:{}(?![^{}]))", kNotInsideLineEnd, kLineEnds) : end_of_text();
    if (accept("\\Z")) return end_of_text();
    if (rest_.starts_with("\\A") || rest_.starts_with("\\z")) return std::string(take(2));
    if (accept("\\b")) return "(?:(?<=[a-zA-Z0-9_])(?![a-zA-Z0-9_])|(?<![a-zA-Z0-9_])(?=[a-zA-Z0-9_]))";
    if (accept("\\B")) return "(?:(?<=[a-zA-Z0-9_])(?=[a-zA-Z0-9_])|(?<![a-zA-Z0-9_])(?![a-zA-Z0-9_]))";
    if (accept("\\Q")) {
      std::string quoted;
      while (!rest_.empty() && !accept("\\E")) quoted += literal(take_character());
      return quoted;
    }
    const bool refers_back =
        rest_.size() > 1 && rest_[0] == '\\' && ((rest_[1] >= '1' && rest_[1] <= '9') || rest_[1] == 'k');
    if (refers_back) {
      if (flags.ignores_case || (rest_.size() > 2 && std::isdigit(static_cast<uint8_t>(rest_[2])) != 0))
        refuse_pattern();
      return std::string(rest_[1] == 'k' ? take_through('>') : take(2));
    }
    const std::string named = named_class();
    return named.empty() ? literal(take_literal()) : named;
  }

  std::string_view whole_;
  std::string_view rest_;
  std::string out_;
  /// Of each open group.
  std::vector<Flags> flags_{1};
};

}  // namespace

std::string to_icu_pattern(std::string_view java_pattern) { return PatternRespeller(java_pattern).run(); }

}  // namespace bergy::sql::spark
