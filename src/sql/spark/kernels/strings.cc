// Functions of text and bytes. Positions and lengths count code points in text, and bytes in a binary.
#include <unicode/brkiter.h>
#include <unicode/locid.h>
#include <unicode/stringoptions.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <cmath>
#include <numeric>
#include <ranges>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/text.h"
#include "sql/spark/kernels/number_text.h"
#include "sql/spark/kernels/value_text.h"

namespace bergy::sql::spark {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

bool continues_character(char c) { return (static_cast<uint8_t>(c) & 0xC0) == 0x80; }
int64_t count_characters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, continues_character);
}
bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<uint8_t>(c) < 0x80; });
}

std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (; !text.empty(); text.remove_prefix(characters.back().size()))
    characters.push_back(utf8_prefix(text, 1));
  return characters;
}

/// The first argument, as text or as bytes.
struct Units {
  explicit Units(const KernelRow& row) : are_bytes(row.type(0).id() == LogicalTypeId::BLOB) {}
  int64_t count(std::string_view text) const { return are_bytes ? std::ssize(text) : count_characters(text); }
  std::string_view first(std::string_view text, int64_t length) const {
    return are_bytes ? text.substr(0, std::max<int64_t>(length, 0))
                     : utf8_prefix(text, std::max<int64_t>(length, 0));
  }
  /// From 1, or from the end if the position is negative.
  std::string_view part(std::string_view text, int64_t position, int64_t length) const {
    const int64_t start = position > 0 ? position - 1 : position < 0 ? count(text) + position : 0;
    return first(text.substr(first(text, start).size()), length + std::min<int64_t>(start, 0));
  }

  bool are_bytes;
};

void require_sane_length(int64_t length) {
  if (length > INT32_MAX / 4) throw_invalid("the string would be too long");
}

template <bool kOnLeft>
void pad_text(KernelRow& row) {
  const Units units(row);
  const std::string_view text = row.text(0);
  const std::string_view pad = row.text(2);
  const int64_t missing = row.integer(1) - units.count(text);
  if (missing <= 0 || pad.empty()) return row.set_text(units.first(text, row.integer(1)));
  require_sane_length(missing);
  std::string padding;
  for (int64_t i = missing / units.count(pad); i > 0; --i) padding += pad;
  padding += units.first(pad, missing % units.count(pad));
  row.set_text(kOnLeft ? padding.append(text) : padding.insert(0, text));
}

template <bool kLeft, bool kRight>
void trim_characters(KernelRow& row) {
  std::string_view text = row.text(0);
  const auto is_trimmed = [&](std::string_view character) {
    return row.text(1).find(character) != kNotFound;
  };
  while (kLeft && !text.empty() && is_trimmed(utf8_prefix(text, 1)))
    text.remove_prefix(utf8_prefix(text, 1).size());
  while (kRight && !text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && continues_character(text[last])) --last;
    if (!is_trimmed(text.substr(last))) break;
    text = text.substr(0, last);
  }
  row.set_text(text);
}

std::string to_utf8(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

template <bool kToUpper>
void change_case(KernelRow& row) {
  if (is_ascii(row.text(0)))
    return row.set_text(kToUpper ? duckdb::StringUtil::Upper(std::string(row.text(0)))
                                 : to_lower(row.text(0)));
  auto text = icu::UnicodeString::fromUTF8(row.text(0));
  row.set_text(
      to_utf8(kToUpper ? text.toUpper(icu::Locale::getRoot()) : text.toLower(icu::Locale::getRoot())));
}

/// Only a space ends a word.
void capitalise_words(KernelRow& row) {
  std::string result;
  for (const std::string& word : split(row.text(0), ' ')) {
    const std::string_view first = utf8_prefix(word, 1);
    const icu::Locale& root = icu::Locale::getRoot();
    auto lower = icu::UnicodeString::fromUTF8(word).toLower(root);
    lower.remove(0, icu::UnicodeString::fromUTF8(first).toLower(root).length());
    result += to_utf8(icu::UnicodeString::fromUTF8(first)
                          .toTitle(nullptr, root, U_TITLECASE_WHOLE_STRING)
                          .append(lower)) +
              ' ';
  }
  row.set_text(std::string_view(result).substr(0, result.size() - 1));
}

void locate_text(KernelRow& row) {
  if (row.is_null(2)) return row.set_integer(0);
  if (row.is_null(0) || row.is_null(1)) return row.set_null();
  if (row.integer(2) < 1) return row.set_integer(0);
  if (row.text(0).empty()) return row.set_integer(1);
  const std::string_view text = row.text(1);
  const size_t found = text.find(row.text(0), utf8_prefix(text, row.integer(2) - 1).size());
  row.set_integer(found == kNotFound ? 0 : count_characters(text.substr(0, found)) + 1);
}

void substring_index(KernelRow& row) {
  const std::string_view text = row.text(0);
  const std::string_view delimiter = row.text(1);
  const int64_t count = row.integer(2);
  if (delimiter.empty() || count == 0) return row.set_text("");
  size_t found = count > 0 ? kNotFound : text.size();
  for (int64_t i = 0; i < std::abs(count); ++i) {
    found = count > 0    ? text.find(delimiter, found + 1)
            : found == 0 ? kNotFound
                         : text.rfind(delimiter, found - 1);
    if (found == kNotFound) return row.set_text(text);
  }
  row.set_text(count > 0 ? text.substr(0, found) : text.substr(found + delimiter.size()));
}

void split_part(KernelRow& row) {
  std::string_view text = row.text(0);
  const std::string_view delimiter = row.text(1);
  const int64_t number = row.integer(2);
  if (number == 0) return row.fail("split_part counts from 1, or from -1 at the end");
  std::vector<std::string_view> parts;
  for (size_t found = 0; !delimiter.empty() && (found = text.find(delimiter)) != kNotFound;
       text.remove_prefix(found + delimiter.size()))
    parts.push_back(text.substr(0, found));
  parts.push_back(text);
  row.set_text(std::abs(number) > std::ssize(parts)
                   ? ""
                   : parts[number > 0 ? number - 1 : std::ssize(parts) + number]);
}

void translate_characters(KernelRow& row) {
  const std::vector<std::string_view> from = characters_of(row.text(1));
  const std::vector<std::string_view> to = characters_of(row.text(2));
  std::string result;
  for (const std::string_view character : characters_of(row.text(0))) {
    const size_t index = std::ranges::find(from, character) - from.begin();
    result += index == from.size() ? character : index < to.size() ? to[index] : "";
  }
  row.set_text(result);
}

void overlay_text(KernelRow& row) {
  const Units units(row);
  const int64_t length = row.integer(3) >= 0 ? row.integer(3) : units.count(row.text(1));
  // Java's sums wrap round.
  std::string result(units.part(row.text(0), 1, static_cast<int32_t>(row.integer(2) - 1)));
  row.set_text(
      result.append(row.text(1))
          .append(units.part(row.text(0), static_cast<int32_t>(row.integer(2) + length), INT32_MAX)));
}

void edit_distance(KernelRow& row) {
  const std::vector<std::string_view> right = characters_of(row.text(1));
  std::vector<int64_t> costs(right.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const std::string_view character : characters_of(row.text(0))) {
    int64_t diagonal = costs[0]++;
    for (size_t i = 1; i < costs.size(); ++i)
      diagonal = std::exchange(costs[i], std::min({costs[i] + 1, costs[i - 1] + 1,
                                                   diagonal + (character == right[i - 1] ? 0 : 1)}));
  }
  row.set_integer(row.size() > 2 && costs.back() > row.integer(2) ? -1 : costs.back());
}

void soundex(KernelRow& row) {
  // For each letter; H and W do not part two letters of one code, as vowels do.
  constexpr std::string_view kCodes = "0123012-02245501262301-202";
  const std::string text = duckdb::StringUtil::Upper(std::string(row.text(0)));
  const auto is_letter = [](char c) { return c >= 'A' && c <= 'Z'; };
  if (text.empty() || !is_letter(text.front())) return row.set_text(row.text(0));
  std::string result(1, text.front());
  char last = kCodes[text.front() - 'A'];
  for (const char c : text.substr(1)) {
    const char code = is_letter(c) ? kCodes[c - 'A'] : '0';
    if (code == '-') continue;
    if (code != '0' && code != last) result += code;
    last = code;
  }
  result.resize(4, '0');
  row.set_text(result);
}

void mask_text(KernelRow& row) {
  if (row.is_null(0)) return row.set_null();
  std::string result;
  for (const std::string_view character : characters_of(row.text(0))) {
    if (character.size() == 4) throw_unsupported("mask of a character beyond U+FFFF");
    const int8_t kind = u_charType(icu::UnicodeString::fromUTF8(character).char32At(0));
    const size_t i = kind == U_UPPERCASE_LETTER       ? 1
                     : kind == U_LOWERCASE_LETTER     ? 2
                     : kind == U_DECIMAL_DIGIT_NUMBER ? 3
                                                      : 4;
    if (!row.is_null(i) && count_characters(row.text(i)) != 1) throw_invalid("mask takes single characters");
    result += row.is_null(i) ? character : row.text(i);
  }
  row.set_text(result);
}

void concat_with_separator(KernelRow& row) {
  if (row.is_null(0)) return row.set_null();
  std::vector<std::string> parts;
  for (size_t i = 1; i < row.size(); ++i) {
    if (row.is_null(i)) continue;
    if (row.type(i).id() != LogicalTypeId::LIST) {
      parts.emplace_back(row.text(i));
      continue;
    }
    for (const Datum list = row.value(i); const Datum& element : members_of(list)) {
      if (!element.IsNull()) parts.push_back(duckdb::StringValue::Get(element));
    }
  }
  row.set_text(join(parts, row.text(0)));
}

/// One conversion of Java's Formatter, without its padding.
std::string converted(const KernelRow& row, size_t i, char conversion, std::optional<int64_t> precision,
                      std::string_view flags) {
  const LogicalType& type = row.type(i);
  const bool is_plain = type.IsIntegral() || type.IsFloating() || type.id() == LogicalTypeId::VARCHAR ||
                        type.id() == LogicalTypeId::BOOLEAN;
  if (row.is_null(i) || (conversion == 's' && is_plain && flags.find_first_not_of('-') == kNotFound))
    return std::string(utf8_prefix(value_text(row.value(i), Zone("UTC")), precision.value_or(INT32_MAX)));
  std::string text;
  if (conversion == 'd' && type.IsIntegral() && !precision) {
    text = std::to_string(row.integer(i));
  } else if (conversion == 'x' && type.IsIntegral() && row.integer(i) >= 0 && !precision &&
             flags.find_first_of(",+") == kNotFound) {
    text = formatted("{:x}", row.integer(i));
  } else if (conversion == 'f' && type.IsFloating() && std::abs(row.real(i)) < 1e15 &&
             precision.value_or(6) <= 20) {
    const int places = static_cast<int>(precision.value_or(6));
    text = (std::signbit(row.real(i)) ? "-" : "") +
           decimal_text(DecimalDigits::of(std::abs(row.real(i))).unscaled(places).value(), places);
  } else {
    throw_unsupported(formatted("%{} of this {} in format_string", conversion, type.ToString()));
  }
  const int64_t sign = text.starts_with('-') ? 1 : 0;
  for (auto point = static_cast<int64_t>(std::min(text.find('.'), text.size()));
       flags.find(',') != kNotFound && (point -= 3) > sign;)
    text.insert(point, ",");
  return sign == 0 && flags.find('+') != kNotFound ? "+" + text : text;
}

void format_string(KernelRow& row) {
  if (row.is_null(0)) return row.set_null();
  std::string_view rest = row.text(0);
  const auto take = [&](std::string_view characters) {
    const std::string_view run = rest.substr(0, rest.find_first_not_of(characters));
    rest.remove_prefix(run.size());
    return run;
  };
  std::string result;
  size_t next = 1;
  for (size_t mark = 0; (mark = rest.find('%')) != kNotFound; rest.remove_prefix(1)) {
    result += rest.substr(0, mark);
    rest.remove_prefix(mark + 1);
    if (rest.starts_with('%')) {
      result += '%';
      continue;
    }
    const std::string_view flags = take("-+0,");
    const int64_t width = parse_integer(take("0123456789")).value_or(0);
    const std::optional<int64_t> precision =
        take(".").empty() ? std::nullopt : parse_integer(take("0123456789"));
    const bool pads_with_zeros = flags.find('0') != kNotFound;
    const bool pads_on_right = flags.find('-') != kNotFound;
    if (rest.empty() || std::string_view("sdfx").find(rest.front()) == kNotFound || width > 10'000 ||
        (pads_with_zeros && pads_on_right) || (width == 0 && (pads_with_zeros || pads_on_right)))
      throw_unsupported(formatted("the format '{}'", row.text(0)));
    if (next == row.size()) return row.fail(formatted("the format '{}' needs more arguments", row.text(0)));
    const bool is_null = row.is_null(next);
    std::string text = converted(row, next++, rest.front(), precision, flags);
    const size_t missing = std::max<int64_t>(width - icu::UnicodeString::fromUTF8(text).length(), 0);
    if (pads_with_zeros && !is_null) {
      text.insert(text.find_first_not_of("+-"), missing, '0');
    } else {
      text.insert(pads_on_right ? text.size() : 0, missing, ' ');
    }
    result += text;
  }
  row.set_text(result.append(rest));
}

void to_mime_base64(KernelRow& row) {
  std::string text = to_base64(row.text(0));
  for (size_t end = 76; end < text.size(); end += 78) text.insert(end, "\r\n");
  row.set_text(text);
}

void from_mime_base64(KernelRow& row) {
  std::string text(row.text(0));
  std::erase_if(text, [](char c) { return c == '\r' || c == '\n' || c == ' '; });
  if (text.find('=') == kNotFound) text.append((4 - (text.size() % 4)) % 4, '=');
  const std::optional<std::string> bytes = from_base64(text);
  if (!bytes) throw_unsupported("unbase64 of text that is not Base64");
  row.set_text(*bytes);
}

void url_decode(KernelRow& row) {
  std::string text(row.text(0));
  for (size_t mark = text.find('%'); mark != kNotFound; mark = text.find('%', mark + 1)) {
    if (mark + 2 >= text.size() || !from_hex(text.substr(mark + 1, 2)))
      return row.fail(formatted("'{}' is not encoded for a URL", text));
  }
  std::ranges::replace(text, '+', ' ');
  text = percent_decode(text);
  if (!is_valid_utf8(text)) throw_unsupported("a string that is not UTF-8");
  row.set_text(text);
}

void require_utf8_charset(std::string_view name) {
  if (!equals_ignoring_case(name, "utf-8")) throw_unsupported(formatted("the character set '{}'", name));
}

void luhn_check(KernelRow& row) {
  const std::string_view text = row.text(0);
  int sum = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const int digit = (text[i] - '0') * ((text.size() - i) % 2 == 0 ? 2 : 1);
    sum += (digit / 10) + (digit % 10);
  }
  row.set_integer(!text.empty() && text.find_first_not_of("0123456789") == kNotFound && sum % 10 == 0 ? 1
                                                                                                      : 0);
}

constexpr auto kTextKernels = std::to_array<Kernel>({
    {"substring",
     [](KernelRow& row) { row.set_text(Units(row).part(row.text(0), row.integer(1), row.integer(2))); }},
    {"lpad", pad_text<true>},
    {"rpad", pad_text<false>},
    {"btrim", trim_characters<true, true>},
    {"ltrim", trim_characters<true, false>},
    {"rtrim", trim_characters<false, true>},
    {"upper", change_case<true>},
    {"lower", change_case<false>},
    {"initcap", capitalise_words},
    {"locate", locate_text, true},
    {"substring_index", substring_index},
    {"split_part", split_part},
    {"translate", translate_characters},
    {"overlay", overlay_text},
    {"levenshtein", edit_distance},
    {"soundex", soundex},
    {"mask", mask_text, true},
    {"concat_ws", concat_with_separator, true},
    {"format_string", format_string, true},
    {"base64", to_mime_base64},
    {"unbase64", from_mime_base64},
    {"url_decode", url_decode},
    {"luhn_check", luhn_check},
    {"reverse",
     [](KernelRow& row) {
       std::string result;
       for (const auto characters = characters_of(row.text(0));
            const std::string_view character : std::views::reverse(characters))
         result += character;
       row.set_text(result);
     }},
    {"repeat",
     [](KernelRow& row) {
       require_sane_length(row.integer(1) * std::ssize(row.text(0)));
       std::string result;
       for (int64_t i = 0; i < row.integer(1) && !row.text(0).empty(); ++i) result += row.text(0);
       row.set_text(result);
     }},
    {"find_in_set",
     [](KernelRow& row) {
       const std::vector<std::string> items = split(std::string(row.text(1)) + ",", ',');
       const auto found = std::find(items.begin(), items.end() - 1, row.text(0));
       row.set_integer(found == items.end() - 1 ? 0 : found - items.begin() + 1);
     }},
    {"chr",
     [](KernelRow& row) {
       row.set_text(
           row.integer(0) < 0 ? "" : to_utf8(icu::UnicodeString(static_cast<UChar32>(row.integer(0) % 256))));
     }},
    {"unhex",
     [](KernelRow& row) {
       const auto bytes = from_hex(std::string(row.text(0).size() % 2, '0').append(row.text(0)));
       bytes ? row.set_text(*bytes) : row.set_null();
     }},
    {"url_encode",
     [](KernelRow& row) {
       std::string text = percent_encode(row.text(0), "* ");
       std::ranges::replace(text, ' ', '+');
       row.set_text(text);
     }},
    {"encode",
     [](KernelRow& row) {
       require_utf8_charset(row.text(1));
       row.set_text(row.text(0));
     }},
    {"decode",
     [](KernelRow& row) {
       require_utf8_charset(row.text(1));
       is_valid_utf8(row.text(0)) ? row.set_text(row.text(0)) : row.fail("the bytes are not UTF-8");
     }},
    {"elt",
     [](KernelRow& row) {
       if (row.is_null(0)) return row.set_null();
       const int64_t i = row.integer(0);
       if (i < 1 || i >= std::ssize(row)) return row.fail(formatted("elt has no argument {}", i));
       row.is_null(i) ? row.set_null() : row.set_text(row.text(i));
     },
     true},
    {"raise_error", [](KernelRow& row) { row.fail(row.is_null(0) ? "null" : std::string(row.text(0))); },
     true},
});

}  // namespace

std::span<const Kernel> text_kernels() { return kTextKernels; }

}  // namespace bergy::sql::spark
