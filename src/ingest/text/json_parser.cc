#include "ingest/text/json_parser.h"

#include <simdjson.h>

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "bergy/spec/type_limits.h"
#include "ingest/values/numbers.h"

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
  size_t values = 0;
  json::parser parser;
  std::string padded_text;
  Cell root;

  void read(json::value value, Cell& cell, int depth) {
    if (depth > kMaxTypeDepth)
      throw CellError(formatted("the JSON is nested more than {} levels deep", kMaxTypeDepth));
    if (++values > most_values)
      throw CellError(
          formatted("the JSON has more than {} values; raise `options.memory_limit`", most_values));
    // The cells of the previous row are used again, since it mostly had the same shape.
    size_t count = 0;
    const auto read_item = [&](std::string_view name, json::value item) {
      if (count == cell.items.size()) cell.items.emplace_back();
      cell.items[count].name = name;
      read(item, cell.items[count++], depth + 1);
    };
    const std::string_view token = value.raw_json_token();
    cell.text = {};
    if (token.starts_with('{')) {
      cell.kind = Cell::Kind::kObject;
      for (json::field field : value.get_object()) {
        const std::string_view key = field.unescaped_key().value();
        read_item(key, field.value());
      }
    } else if (token.starts_with('[')) {
      cell.kind = Cell::Kind::kList;
      for (auto element : value.get_array()) read_item({}, element.value());
    } else {
      const bool is_string = token.starts_with('"');
      cell.text = is_string ? value.get_string().value() : trim(token);
      cell.kind = is_string ? Cell::Kind::kString : kind_of_bare_word(cell.text);
    }
    cell.items.resize(count);
  }
};

JsonParser::JsonParser(size_t most_values) : impl_(std::make_unique<Impl>(most_values)) {}
JsonParser::~JsonParser() = default;

Cell& JsonParser::parse(std::string_view text) {
  impl_->values = 0;
  std::string& padded = impl_->padded_text;
  padded.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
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
