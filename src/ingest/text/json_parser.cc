#include "ingest/text/json_parser.h"

#include <simdjson.h>

#include <algorithm>

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "bergy/spec/type_limits.h"
#include "ingest/values/numbers.h"
#include "ingest/values/words.h"

namespace bergy::ingest {
namespace {

namespace json = simdjson::ondemand;

/// Takes NaN and Infinity too, which JSON lacks and Python writes.
Cell::Kind kind_of_bare_word(std::string_view word) {
  if (word == "null") return Cell::Kind::kNull;
  if (word == "true" || word == "false") return Cell::Kind::kBoolean;
  const std::optional<Number> number = scan_number(word);
  if ((number && !number->is_padded) || is_non_finite(word)) return Cell::Kind::kNumber;
  throw CellError(formatted("this is not valid JSON: {} is no value", quote_value(word)));
}

}  // namespace

struct JsonParser::Impl {
  size_t most_values;
  bool reads_plain_values;
  size_t values = 0;
  bool has_escapes = false;
  json::parser parser;
  /// It only grows, and the text is at its start.
  std::string padded_text;
  Cell root;

  [[noreturn]] void refuse_size(int depth) const {
    if (depth > kMaxTypeDepth)
      throw CellError(formatted("the JSON is nested more than {} levels deep", kMaxTypeDepth));
    throw CellError(formatted("the JSON has more than {} values; raise `options.memory_limit`", most_values));
  }

  [[gnu::always_inline]] void read(json::value value, Cell& cell, int depth) {
    if (depth > kMaxTypeDepth || ++values > most_values) refuse_size(depth);
    const std::string_view token = trimmed(value.raw_json_token());
    if (token.starts_with('{') || token.starts_with('['))
      return read_items(value, cell, token[0] == '{', depth);
    const bool is_string = token.starts_with('"');
    std::string_view text = token;
    if (is_string && has_escapes && token.find('\\') != std::string_view::npos) {
      text = value.get_string().value();
    } else if (is_string) {
      text = {value.get_raw_json_string().value().raw(), token.rfind('"') - 1};
    }
    const PlainValue plain = reads_plain_values ? scan_plain(text) : PlainValue();
    cell.text = text;
    cell.plain = plain;
    cell.items.clear();
    if (is_string) {
      cell.kind = Cell::Kind::kString;
    } else {
      cell.kind = plain.form == PlainValue::Form::kNumber ? Cell::Kind::kNumber : kind_of_bare_word(text);
    }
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

JsonParser::JsonParser(size_t most_values, bool reads_plain_values)
    : impl_(std::make_unique<Impl>(most_values, reads_plain_values)) {}
JsonParser::~JsonParser() = default;

Cell& JsonParser::parse(std::string_view text) {
  impl_->values = 0;
  std::string& padded = impl_->padded_text;
  if (const size_t size = text.size() + simdjson::SIMDJSON_PADDING; padded.size() < size) padded.resize(size);
  std::fill_n(std::ranges::copy(text, padded.data()).out, simdjson::SIMDJSON_PADDING, ' ');
  impl_->has_escapes = text.find('\\') != std::string_view::npos;
  try {
    json::document document = impl_->parser.iterate(padded.data(), text.size(), padded.size());
    impl_->read(document.get_value(), impl_->root, 0);
    if (!document.at_end()) throw CellError("this is not valid JSON: there is more text after the value");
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
