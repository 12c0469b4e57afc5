#include "ingest/text/json_parser.h"

#include <simdjson.h>

#include <algorithm>

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "bergy/spec/type_limits.h"
#include "ingest/text/json_pattern.h"
#include "ingest/values/words.h"

namespace bergy::ingest {
namespace {

namespace json = simdjson::ondemand;

constexpr size_t kLongestPatternBytes = size_t{1} << 20;

/// simdjson reads some way past the end. `room` only grows.
void copy_with_padding(std::string_view text, std::string& room) {
  if (const size_t size = text.size() + simdjson::SIMDJSON_PADDING; room.size() < size) room.resize(size);
  std::fill_n(std::ranges::copy(text, room.data()).out, simdjson::SIMDJSON_PADDING, ' ');
}

}  // namespace

struct JsonParser::Impl {
  size_t most_values;
  bool takes_shortcuts;
  size_t values = 0;
  bool has_escapes = false;
  json::parser parser;
  std::string padded_text;
  Cell root;

  JsonPattern pattern{[this](std::string_view escaped) { return unescape(escaped); }};
  /// How many texts in a row have not fitted the pattern.
  size_t misfits = 0;
  bool is_learning = false;
  std::vector<std::string_view> tokens;
  /// For the strings with escapes in a text that is read by the pattern.
  std::string padded_string;
  std::string unescaped;
  size_t unescaped_size = 0;

  std::optional<std::string_view> unescape(std::string_view escaped) {
    copy_with_padding({escaped.data(), escaped.size() + 1}, padded_string);  // With its closing quote.
    auto* out = reinterpret_cast<uint8_t*>(unescaped.data() + unescaped_size);
    const json::raw_json_string raw(reinterpret_cast<const uint8_t*>(padded_string.data()));
    std::string_view text;
    if (parser.unescape(raw, out).get(text) != simdjson::SUCCESS) return std::nullopt;
    unescaped_size += text.size();
    return text;
  }

  bool fits_pattern(std::string_view text) {
    // Each value takes a byte or more, so a shorter text cannot have too many.
    if (!takes_shortcuts || text.size() > std::min(most_values, kLongestPatternBytes)) return false;
    if (const size_t size = text.size() + simdjson::SIMDJSON_PADDING; unescaped.size() < size)
      unescaped.resize(size);
    unescaped_size = 0;
    if (pattern.fill(text))
      misfits = 0;
    else
      ++misfits;
    return misfits == 0;
  }

  void parse(std::string_view text) {
    pattern.forget();
    // Where rows keep differing, learning is wasted.
    is_learning =
        takes_shortcuts && text.size() <= kLongestPatternBytes && (misfits < 4 || misfits % 16 == 0);
    tokens.clear();
    values = 0;
    has_escapes = text.find('\\') != std::string_view::npos;
    copy_with_padding(text, padded_text);
    json::document document = parser.iterate(padded_text.data(), text.size(), padded_text.size());
    read(document.get_value(), root, 0);
    if (!document.at_end()) throw CellError("this is not valid JSON: there is more text after the value");
    if (is_learning) pattern.learn({padded_text.data(), text.size()}, tokens, root);
  }

  [[gnu::noinline]] void check_size(int depth) {
    if (depth > kMaxTypeDepth)
      throw CellError(formatted("the JSON is nested more than {} levels deep", kMaxTypeDepth));
    if (values > most_values)
      throw CellError(
          formatted("the JSON has more than {} values; raise `options.memory_limit`", most_values));
    // A list in this place would be too deep.
    is_learning = false;
  }

  [[gnu::always_inline]] void read(json::value value, Cell& cell, int depth) {
    if (++values > most_values || depth >= kMaxTypeDepth) check_size(depth);
    const std::string_view token = trimmed(value.raw_json_token());
    if (token.starts_with('{')) return read_items(value, cell, true, depth);
    if (is_learning) tokens.push_back(token);
    if (token.starts_with('[')) return read_items(value, cell, false, depth);
    const bool is_string = token.starts_with('"');
    std::string_view text = token;
    if (is_string && has_escapes && token.find('\\') != std::string_view::npos) {
      text = value.get_string().value();
    } else if (is_string) {
      text = {value.get_raw_json_string().value().raw(), token.rfind('"') - 1};
    }
    const PlainValue plain = takes_shortcuts ? scan_plain(text) : PlainValue();
    cell.text = text;
    cell.plain = plain;
    cell.items.clear();
    cell.kind = is_string ? Cell::Kind::kString : Cell::Kind::kNumber;
    if (is_string || plain.form == PlainValue::Form::kNumber) return;
    const std::optional<Cell::Kind> kind = kind_of_bare_word(text);
    if (!kind) throw CellError(formatted("this is not valid JSON: {} is no value", quote_value(text)));
    cell.kind = *kind;
  }

  void read_items(json::value value, Cell& cell, bool is_object, int depth) {
    // The cells of the previous row are used again, since it mostly had the same shape.
    size_t count = 0;
    const auto next_item = [&](std::string_view name) -> Cell& {
      if (count == cell.items.size()) cell.items.emplace_back();
      Cell& item = cell.items[count++];
      item.name = name;
      return item;
    };
    cell.kind = is_object ? Cell::Kind::kObject : Cell::Kind::kList;
    cell.text = {};
    cell.plain = {};
    if (is_object) {
      for (json::field field : value.get_object()) {
        std::string_view key = field.escaped_key();
        if (has_escapes && key.find('\\') != std::string_view::npos) key = field.unescaped_key().value();
        read(field.value(), next_item(key), depth + 1);
      }
    } else {
      for (json::value element : value.get_array()) read(element, next_item({}), depth + 1);
    }
    cell.items.resize(count);
  }
};

JsonParser::JsonParser(size_t most_values, bool takes_shortcuts)
    : impl_(std::make_unique<Impl>(most_values, takes_shortcuts)) {}
JsonParser::~JsonParser() = default;

Cell& JsonParser::parse(std::string_view text) {
  try {
    if (!impl_->fits_pattern(text)) impl_->parse(text);
  } catch (const simdjson::simdjson_error& error) {
    // simdjson puts the name of the error's constant first.
    const std::string_view message = error.what();
    const size_t colon = message.find(": ");
    throw CellError(formatted("this is not valid JSON: {}",
                              colon == std::string_view::npos ? message : message.substr(colon + 2)));
  }
  return impl_->root;
}

std::optional<std::string> array_as_json(std::string_view text) {
  JsonWriter json;
  for (size_t at = 0; at < text.size();) {
    if (const char mark = text[at]; mark == '{' || mark == '}' || mark == ',' || mark == ' ') {
      if (mark == '{') json.begin_array();
      if (mark == '}') json.end_array();
      ++at;
      continue;
    }
    const bool is_quoted = text[at] == '"';
    std::string item;
    for (at += is_quoted ? 1 : 0;
         at < text.size() && (is_quoted ? text[at] != '"' : text[at] != ',' && text[at] != '}'); ++at)
      item += text[text[at] == '\\' && at + 1 < text.size() ? ++at : at];
    at += is_quoted ? 1 : 0;
    if (at >= text.size() || (text[at] != ',' && text[at] != '}')) return std::nullopt;
    const bool is_null = !is_quoted && item == "NULL";
    is_null ? json.raw("null") : json.string(item);
  }
  return json.finish();
}

}  // namespace bergy::ingest
