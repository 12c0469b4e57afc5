#include "fuzz/mutator.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <random>
#include <set>

#include "format/avro/binary.h"

namespace bergy::fuzz {
namespace {

constexpr auto kEdgeNumbers = std::to_array<int64_t>(
    {0, 1, 2, 3, -1, -2, 38, 39, 1000, 1 << 16, 1 << 20, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN});

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-'; }
bool is_in_number(char c) { return c >= '0' && c <= '9'; }
bool is_opening(char c) { return c == '{' || c == '[' || c == '('; }
bool is_closing(char c) { return c == '}' || c == ']' || c == ')'; }

/// The first run of such characters that ends after `position`; empty at the end if there is none.
std::string_view run_from(std::string_view text, size_t position, bool (*belongs)(char)) {
  while (position < text.size() && !belongs(text[position])) ++position;
  size_t end = position;
  while (end < text.size() && belongs(text[end])) ++end;
  while (position > 0 && belongs(text[position - 1])) --position;
  return text.substr(position, end - position);
}

/// The next text in quotes, or brackets with all that they hold.
std::string_view group_from(std::string_view text, size_t position) {
  const size_t start = std::min(text.find_first_of("{[(\"", position), text.size());
  if (start < text.size() && text[start] == '"')
    return text.substr(start, text.find('"', start + 1) + 1 - start);
  size_t end = start;
  for (int depth = 0; end < text.size() && (end == start || depth > 0); ++end)
    depth += (is_opening(text[end]) ? 1 : 0) - (is_closing(text[end]) ? 1 : 0);
  return text.substr(start, end - start);
}

}  // namespace

Mutator::Mutator(const Inputs& seeds) {
  std::set<std::string> words{"", "null"};
  for (const std::string_view seed : seeds) {
    for (size_t position = 0; position < seed.size(); ++position) {
      const std::string_view word = run_from(seed, position, is_in_word);
      if (word.size() > 1) words.emplace(word);
      position = std::max<size_t>(position, word.data() + word.size() - seed.data());
    }
  }
  words_.assign(words.begin(), words.end());
}

std::string Mutator::mutate(std::string input, uint32_t random_seed) const {
  if (input.empty()) return input;
  std::mt19937 random(random_seed);
  const auto replaced = [&](std::string_view part, std::string_view with) {
    return std::string(input).replace(part.data() - input.data(), part.size(), with);
  };
  const size_t position = random() % input.size();
  const size_t elsewhere = random() % input.size();
  const int64_t number = kEdgeNumbers[random() % kEdgeNumbers.size()];
  const std::string& word = words_[random() % words_.size()];
  const std::string_view group = group_from(input, position);
  switch (random() % 9) {
    case 0:
    case 1: return replaced(run_from(input, position, is_in_number), std::to_string(number));
    case 2: return replaced(run_from(input, position, is_in_word), word);
    case 3: return replaced(group, group_from(input, elsewhere));
    case 4: return replaced(group, std::string(group) + "," + std::string(group_from(input, elsewhere)));
    case 5: return replaced(group, elsewhere % 2 == 0 ? "[]" : '"' + word + '"');
    case 6: {
      std::string bytes;
      avro::Encoder(bytes).write_long(number);
      return input.replace(position, 1, bytes);
    }
    case 7: input[position] = static_cast<char>(random()); return input;
    default: return input.erase(position, elsewhere);
  }
}

}  // namespace bergy::fuzz
