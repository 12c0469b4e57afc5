// The small steps that readers of numbers, dates and names are made of.
#pragma once

#include <string_view>

#include "base/text.h"

namespace bergy {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }

/// Takes pieces off the front of a text.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }

  bool take(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// In any letter case.
  bool take_word(std::string_view word) {
    if (rest_.size() < word.size() || !equals_ignoring_case(rest_.substr(0, word.size()), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  /// Also one that does not break.
  bool take_space() { return take(' ') || take_word("\u00a0") || take_word("\u202f"); }

  std::string_view digits() { return take_while<is_digit>(); }
  std::string_view letters() { return take_while<is_letter>(); }

 protected:
  std::string_view rest_;

 private:
  template <bool (*kTest)(char)>
  std::string_view take_while() {
    size_t count = 0;
    while (count < rest_.size() && kTest(rest_[count])) ++count;
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
};

}  // namespace bergy
