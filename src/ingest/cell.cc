#include "ingest/cell.h"

#include <algorithm>
#include <format>

#include "format/json.h"
#include "format/text.h"

namespace bergy::ingest {
namespace {

constexpr size_t kLongestQuotedValue = 60;

void write_json(const Cell& cell, format::JsonWriter& json) {
  switch (cell.kind) {
    case Cell::Kind::kNull: json.raw("null"); break;
    case Cell::Kind::kUntyped:
    case Cell::Kind::kString: json.string(cell.text); break;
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
  }
}

}  // namespace

const Cell* Cell::find(std::string_view key) const {
  const auto member = std::ranges::find(items, key, &Cell::name);
  return member == items.end() ? nullptr : &*member;
}

std::string to_json(const Cell& cell) {
  format::JsonWriter json;
  write_json(cell, json);
  return json.finish();
}

std::string quote_value(std::string_view text) {
  const std::string_view shown = format::utf8_prefix(text, kLongestQuotedValue);
  std::string quoted = "'";
  for (const char c : shown) {
    if (c == '\n') {
      quoted += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ') {
      quoted += std::format("\\x{:02x}", static_cast<int>(c));
    } else {
      quoted += c;
    }
  }
  return quoted + (shown.size() < text.size() ? "...'" : "'");
}

void CellError::add_parent(std::string_view name) {
  column_ = column_.empty() ? std::string(name) : std::format("{}.{}", name, column_);
}

std::string describe_line(std::string_view file, int64_t line) {
  return std::format("{}, line {}", file, line);
}

void fail_at_line(std::string_view file, int64_t line, std::string_view problem) {
  throw InvalidInputError(std::format("{}: {}", describe_line(file, line), problem));
}

void fail_at_line(std::string_view file, int64_t line, const CellError& error) {
  if (error.column().empty()) fail_at_line(file, line, error.what());
  throw InvalidInputError(
      std::format("{}, column {}: {}", describe_line(file, line), error.column(), error.what()));
}

}  // namespace bergy::ingest
