#include "ingest/text/json_parser.h"

#include <simdjson.h>

#include <format>

#include "format/text.h"
#include "ingest/values/numbers.h"

namespace bergy::ingest {
namespace {

namespace json = simdjson::ondemand;

constexpr int kDeepestNesting = 100;

void read_value(json::value value, Cell& cell, int depth);

/// Reuses the cells of the previous row, which mostly had the same shape.
Cell& next_item(Cell& parent, size_t& count) {
  if (count == parent.items.size()) parent.items.emplace_back();
  Cell& item = parent.items[count++];
  // Its views are of text that is gone.
  item.name = item.text = {};
  return item;
}

void read_members(json::object object, Cell& cell, int depth) {
  size_t count = 0;
  for (json::field field : object) {
    Cell& member = next_item(cell, count);
    member.name = field.unescaped_key().value();
    read_value(field.value(), member, depth + 1);
  }
  cell.kind = Cell::Kind::kObject;
  cell.items.resize(count);
}

void read_elements(json::array array, Cell& cell, int depth) {
  size_t count = 0;
  for (auto element : array) read_value(element.value(), next_item(cell, count), depth + 1);
  cell.kind = Cell::Kind::kList;
  cell.items.resize(count);
}

/// Takes NaN and Infinity too, which JSON lacks and Python writes.
Cell::Kind kind_of_bare_word(std::string_view word) {
  if (word == "null") return Cell::Kind::kNull;
  if (word == "true" || word == "false") return Cell::Kind::kBoolean;
  const std::optional<Number> number = scan_number(word);
  if ((number && !number->is_padded) || is_non_finite(word)) return Cell::Kind::kNumber;
  throw CellError(std::format("this is not valid JSON: {} is no value", quote_value(word)));
}

void read_value(json::value value, Cell& cell, int depth) {
  if (depth > kDeepestNesting) {
    throw CellError(std::format("the JSON is nested more than {} levels deep", kDeepestNesting));
  }
  const std::string_view token = value.raw_json_token();
  if (token.starts_with('{')) {
    read_members(value.get_object(), cell, depth);
  } else if (token.starts_with('[')) {
    read_elements(value.get_array(), cell, depth);
  } else {
    const bool is_string = token.starts_with('"');
    cell.text = is_string ? value.get_string().value() : format::trim(token);
    cell.kind = is_string ? Cell::Kind::kString : kind_of_bare_word(cell.text);
    cell.items.clear();
  }
}

}  // namespace

struct JsonParser::Impl {
  json::parser parser;
  std::string padded_text;
  Cell root;
};

JsonParser::JsonParser() : impl_(std::make_unique<Impl>()) {}
JsonParser::~JsonParser() = default;

const Cell& JsonParser::parse(std::string_view text) {
  std::string& padded = impl_->padded_text;
  padded.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
  try {
    json::document document = impl_->parser.iterate(padded.data(), text.size(), padded.size());
    read_value(document.get_value(), impl_->root, 0);
    if (!document.at_end()) throw CellError("this is not valid JSON: there is more text after the value");
  } catch (const simdjson::simdjson_error& error) {
    // simdjson puts the name of the error's constant first.
    const std::string_view message = error.what();
    const size_t colon = message.find(": ");
    throw CellError(std::format("this is not valid JSON: {}",
                                colon == std::string_view::npos ? message : message.substr(colon + 2)));
  }
  return impl_->root;
}

}  // namespace bergy::ingest
