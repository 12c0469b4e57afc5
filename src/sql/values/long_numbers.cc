#include "sql/values/long_numbers.h"

#include <charconv>
#include <limits>

#include "base/formatted.h"
#include "base/text_patterns.h"
#include "bergy/error.h"

namespace bergy::sql {
namespace {

constexpr size_t kDigitsKept = std::numeric_limits<double>::digits10;
/// A map may have a new key in each row.
constexpr size_t kMostKeys = 10'000;

}  // namespace

bool is_spelling_of(double value, std::string_view text) {
  if (text.size() <= kDigitsKept) return true;
  const std::string digits = significant_digits(text);
  return digits.size() <= kDigitsKept || digits == significant_digits(formatted("{}", value)) ||
         digits == significant_digits(formatted("{:.{}e}", value, digits.size() - 1));
}

void LongNumbers::refuse_under(const std::set<std::string>& keys, const std::string& file) {
  const std::scoped_lock lock(mutex_);
  refused_keys_ = keys;
  file_ = file;
  throw_if_refused();
}

void LongNumbers::add(std::string_view json) {
  const std::scoped_lock lock(mutex_);
  for (const char c : json) {
    if (is_in_string_) {
      is_in_string_ = is_escaped_ || c != '"';
      is_escaped_ = !is_escaped_ && c == '\\';
      if (is_in_string_) string_ += c;
    } else if ((c >= '0' && c <= '9') ||
               (!number_.empty() && std::string_view(".eE+-").find(c) != std::string_view::npos)) {
      number_ += c;
    } else {
      if (number_.size() > kDigitsKept) end_number();
      number_.clear();
      if (c == ':') key_.swap(string_);
      is_in_string_ = c == '"';
      if (is_in_string_) string_.clear();
    }
  }
  throw_if_refused();
}

void LongNumbers::end_number() {
  // DuckDB keeps integers of any length.
  if (number_.find_first_of(".eE") == std::string::npos) return;
  double value = 0;
  std::from_chars(number_.data(), number_.data() + number_.size(), value);
  if (!is_spelling_of(value, number_) &&
      (first_under_key_.size() < kMostKeys || refused_keys_.contains(key_)))
    first_under_key_.try_emplace(key_, number_);
}

void LongNumbers::throw_if_refused() const {
  for (const auto& [key, number] : first_under_key_) {
    // A key with an escape is not compared as DuckDB has it.
    const bool may_be_any =
        refused_keys_.contains("") || (!refused_keys_.empty() && key.find('\\') != std::string::npos);
    if (!may_be_any && !refused_keys_.contains(key)) continue;
    throw InvalidInputError(formatted(
        "{}: {}, in {}, has more digits than SQL reads of a JSON number; `bergy load` keeps them all", file_,
        number, key));
  }
}

}  // namespace bergy::sql
