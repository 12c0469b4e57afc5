#include "ingest/cell.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "bergy/engine/messages.h"

namespace bergy::ingest {
namespace {

constexpr size_t kLongestQuotedValue = 60;

void write_json(const Cell& cell, JsonWriter& json) {
  switch (cell.kind) {
    case Cell::Kind::kNull: json.raw("null"); break;
    case Cell::Kind::kNumber:
    case Cell::Kind::kBoolean: json.raw(cell.text); break;
    case Cell::Kind::kList:
      json.begin_array();
      for (const Cell& item : cell.items) write_json(item, json);
      json.end_array();
      break;
    case Cell::Kind::kObject:
      json.begin_object();
      for (const Cell& item : cell.items) write_json(item, json.key(item.name));
      json.end_object();
      break;
    default: json.string(cell.text);
  }
}

}  // namespace

const Cell* Cell::find(std::string_view key) const {
  const auto member = std::ranges::find(items, key, &Cell::name);
  return member == items.end() ? nullptr : &*member;
}

std::string to_json(const Cell& cell) {
  JsonWriter json;
  write_json(cell, json);
  return json.finish();
}

std::string quote_value(std::string_view text) {
  const std::string_view shown = utf8_prefix(text, kLongestQuotedValue);
  const bool is_utf8 = is_valid_utf8(shown);
  std::string quoted = "'";
  for (const char c : shown) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n') {
      quoted += "\\n";
    } else if (byte < ' ' || (byte >= 0x80 && !is_utf8)) {
      quoted += formatted("\\x{:02x}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted + (shown.size() < text.size() ? "...'" : "'");
}

void CellError::add_parent(std::string_view name) {
  column_ = column_.empty() ? std::string(name) : formatted("{}.{}", name, column_);
}

std::string quoted_option(std::string_view name, std::string_view value) {
  return option_in_message(name, formatted("'{}'", value));
}

CellError misfit(const std::string& problem) {
  CellError error(problem);
  error.is_misfit = true;
  return error;
}

std::string describe_place(const Place& place) {
  return formatted("{}, {} {}", place.file, place.unit, place.number);
}

std::string describe_fault(const Place& place, std::string_view column, std::string_view problem) {
  return formatted("{}{}{}: {}", describe_place(place), column.empty() ? "" : ", column ", column, problem);
}

void fail_at(const Place& place, std::string_view column, std::string_view problem) {
  throw InvalidInputError(describe_fault(place, column, problem));
}

}  // namespace bergy::ingest
