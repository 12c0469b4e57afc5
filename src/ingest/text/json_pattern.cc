#include "ingest/text/json_pattern.h"

#include <algorithm>

#include "ingest/text/marks.h"
#include "ingest/values/numbers.h"

namespace bergy::ingest {
namespace {

bool ends_bare_word(char c) {
  return c == ',' || c == '}' || c == ']' || static_cast<unsigned char>(c) <= ' ';
}

bool needs_care_in_string(char c) { return c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' '; }

/// The first quote, backslash or control character, or `end`.
[[gnu::always_inline]] inline const char* skip_ordinary_text(const char* at, const char* end) {
#ifdef __SSE2__
  for (; end - at >= 16; at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const __m128i marks =
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
    const __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)), bytes);
    const auto found = static_cast<unsigned>(_mm_movemask_epi8(_mm_or_si128(marks, controls)));
    if (found != 0) return at + std::countr_zero(found);
  }
#endif
  while (at != end && !needs_care_in_string(*at)) ++at;
  return at;
}

const char* read_bare_word(const char* at, const char* end, Cell& cell) {
  const std::string_view word(at, std::find_if(at, end, ends_bare_word));
  const std::optional<Cell::Kind> kind = kind_of_bare_word(word);
  if (!kind) return nullptr;
  cell.kind = *kind;
  cell.text = word;
  cell.plain = {};
  return at + word.size();
}

}  // namespace

std::optional<Cell::Kind> kind_of_bare_word(std::string_view word) {
  if (word == "null") return Cell::Kind::kNull;
  if (word == "true" || word == "false") return Cell::Kind::kBoolean;
  const std::optional<Number> number = scan_number(word);
  if ((number && !number->is_padded) || is_non_finite(word)) return Cell::Kind::kNumber;
  return std::nullopt;
}

void JsonPattern::learn(std::string_view text, std::span<const std::string_view> tokens, Cell& root) {
  forget();
  rest_ = text;
  add_gaps(root, tokens);
}

void JsonPattern::add_gaps(Cell& cell, std::span<const std::string_view>& tokens) {
  if (cell.kind == Cell::Kind::kObject || std::ranges::any_of(cell.items, &Cell::is_nested)) {
    if (cell.kind == Cell::Kind::kList) tokens = tokens.subspan(1);
    for (Cell& item : cell.items) add_gaps(item, tokens);
    return;
  }
  const std::string_view last = tokens[cell.items.size()];
  auto end = static_cast<size_t>(last.data() - rest_.data()) + last.size();
  if (cell.kind == Cell::Kind::kList) end = rest_.find(']', end) + 1;
  gaps_.push_back({{rest_.data(), tokens[0].data()}, &cell});
  rest_.remove_prefix(end);
  tokens = tokens.subspan(1 + cell.items.size());
}

[[gnu::always_inline]] inline const char* JsonPattern::read_scalar(const char* at, const char* end,
                                                                   Cell& cell) const {
  if (*at == '"') {
    const char* stop = skip_ordinary_text(++at, end);
    if (stop == end || *stop != '"') return read_escaped(at, end, cell);
    const std::string_view text(at, stop);
    cell.kind = Cell::Kind::kString;
    cell.text = text;
    cell.plain = scan_plain(text);
    return stop + 1;
  }
  const char* stop = at;
  const PlainValue number = take_plain_number(stop, end);
  if (number.form == PlainValue::Form::kNone || stop == end || !ends_bare_word(*stop))
    return read_bare_word(at, end, cell);
  cell.kind = Cell::Kind::kNumber;
  cell.text = {at, stop};
  cell.plain = number;
  return stop;
}

/// From just after the opening quote.
const char* JsonPattern::read_escaped(const char* at, const char* end, Cell& cell) const {
  const char* stop = skip_ordinary_text(at, end);
  while (end - stop > 2 && *stop == '\\') stop = skip_ordinary_text(stop + 2, end);
  const std::optional<std::string_view> text =
      stop != end && *stop == '"' ? unescape_({at, stop}) : std::nullopt;
  if (!text) return nullptr;
  cell.kind = Cell::Kind::kString;
  cell.text = *text;
  cell.plain = scan_plain(*text);
  return stop + 1;
}

const char* JsonPattern::read_list(const char* at, const char* end, Cell& cell) const {
  size_t count = 0;
  for (++at; at != end && *at != ']'; ++count) {
    if (count > 0 && *at++ != ',') return nullptr;
    if (at != end && *at == ' ') ++at;
    if (count == cell.items.size()) cell.items.emplace_back();
    at = at == end ? nullptr : read_scalar(at, end, cell.items[count]);
    if (at == nullptr) return nullptr;
  }
  cell.kind = Cell::Kind::kList;
  cell.text = {};
  cell.plain = {};
  cell.items.resize(count);
  return at == end ? nullptr : at + 1;
}

bool JsonPattern::fill(std::string_view text) const {
  const char* at = text.data();
  const char* const end = at + text.size();
  for (const auto& [before, cell] : gaps_) {
    if (end - at <= std::ssize(before) || !is_same_text({at, before.size()}, before)) return false;
    at += before.size();
    if (*at == '[') {
      at = read_list(at, end, *cell);
    } else {
      cell->items.clear();
      at = read_scalar(at, end, *cell);
    }
    if (at == nullptr) return false;
  }
  return !gaps_.empty() && is_same_text({at, end}, rest_);
}

}  // namespace bergy::ingest
