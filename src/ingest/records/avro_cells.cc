#include "ingest/records/avro_cells.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "ingest/text/debezium_values.h"

namespace bergy::ingest {
namespace {

using Part = AvroLayout::Part;

bool is_null_part(const Part& part) { return part.type.kind() == TypeKind::kUnknown; }

/// Whether the encoding is the one that Kafka Connect has for a value of that type.
bool encodes(const AvroType& avro, const Type& type) {
  if (avro.kind == AvroType::Kind::kRecord) {
    return type.kind() == TypeKind::kString && avro.parts.size() == 2 &&
           avro.parts[0].primitive == types::int32() && avro.parts[1].primitive == types::binary();
  }
  if (avro.primitive == types::string()) return type == types::uuid() || type == types::timestamptz();
  return (avro.primitive == types::int32() || avro.primitive == types::int64()) && is_temporal(type) &&
         type != types::timestamptz();
}

Part part_of(const AvroType& avro) {
  Part part{.avro = &avro, .type = avro.primitive};
  std::vector<Field> fields;
  for (const AvroType& inner : avro.parts)
    fields.push_back({.name = inner.name, .type = part.parts.emplace_back(part_of(inner)).type});
  switch (avro.kind) {
    case AvroType::Kind::kPrimitive: break;
    case AvroType::Kind::kRecord: part.type = types::struct_of(std::move(fields)); break;
    case AvroType::Kind::kArray: part.type = types::list_of(fields[0].type); break;
    case AvroType::Kind::kMap: part.type = types::map_of(fields[0].type, fields[1].type); break;
    case AvroType::Kind::kUnion:
      for (const Part& branch : part.parts) {
        if (is_null_part(branch)) continue;
        part.is_mixed = !is_null_part(part);
        part.type = part.is_mixed ? types::string() : branch.type;
      }
  }
  if (const std::optional<Type> named = connect_logical_type(avro.logical_type);
      named && encodes(avro, *named)) {
    part.type = *named;
    part.is_connect_type = true;
  }
  return part;
}

const Part& without_null(const Part& part) {
  if (part.avro->kind != AvroType::Kind::kUnion) return part;
  const auto branch = std::ranges::find_if_not(part.parts, is_null_part);
  return branch == part.parts.end() ? part : *branch;
}

std::vector<std::string> unmarked_arrays_of(const Part& event) {
  std::vector<std::string> columns;
  for (const Part& side : event.parts) {
    if (side.avro->name != "after") continue;
    for (const Part& column : without_null(side).parts) {
      const Part& array = without_null(column);
      if (array.avro->kind != AvroType::Kind::kArray) continue;
      const std::string& element = without_null(array.parts[0]).avro->logical_type;
      if (is_unmarked_element(element, element)) columns.push_back(column.avro->name);
    }
  }
  return columns;
}

}  // namespace

AvroLayout::AvroLayout(std::span<const std::string> texts)
    : schema(texts), root(part_of(schema.root())), unmarked_arrays(unmarked_arrays_of(root)) {}

const Cell& AvroCells::read(const AvroLayout& layout, std::string_view bytes) {
  try {
    datum_ = layout.schema.decode(bytes);
  } catch (const CorruptFileError& error) {
    throw CellError(formatted("this is not valid Avro of its schema: {}", error.what()));
  }
  derived_.clear();
  fill(root_, layout.root, datum_);
  return root_;
}

void AvroCells::fill(Cell& cell, const Part& part, const Value& value) {
  if (part.avro->kind == AvroType::Kind::kUnion) {
    fill(cell, part.parts[value.as_list()[0].as_integer()], value.as_list()[1]);
    if (part.is_mixed) cell.value = nullptr;
  } else {
    cell.kind = Cell::Kind::kNull;
    cell.text = {};
    cell.plain = {};
    cell.value = nullptr;
    if (part.is_connect_type || !value.is_list()) cell.items.clear();
    if (part.is_connect_type) {
      fill_connect_value(cell, part, value);
    } else if (value.is_list()) {
      fill_items(cell, part, value.as_list());
    } else if (!value.is_null()) {
      fill_primitive(cell, part.type, value);
    }
  }
  cell.declared = &part.type;
}

void AvroCells::fill_items(Cell& cell, const Part& part, const Value::List& items) {
  const AvroType::Kind kind = part.avro->kind;
  cell.kind = kind == AvroType::Kind::kArray ? Cell::Kind::kList : Cell::Kind::kObject;
  cell.items.resize(kind == AvroType::Kind::kMap ? items.size() / 2 : items.size());
  for (size_t i = 0; i < cell.items.size(); ++i) {
    Cell& item = cell.items[i];
    if (kind == AvroType::Kind::kRecord) {
      item.name = part.parts[i].avro->name;
      within(item.name, [&] { fill(item, part.parts[i], items[i]); });
    } else if (kind == AvroType::Kind::kMap) {
      item.name = items[2 * i].as_bytes();
      fill(item, part.parts[1], items[(2 * i) + 1]);
    } else {
      item.name = {};
      fill(item, part.parts[0], items[i]);
    }
  }
}

/// Every cell gets a text, since it may be a key, or go into a column of another type.
void AvroCells::fill_primitive(Cell& cell, const Type& type, const Value& value) {
  cell.kind = is_number(type) ? Cell::Kind::kNumber : Cell::Kind::kString;
  if (type.kind() == TypeKind::kString) {
    cell.text = value.as_bytes();
    return;
  }
  const bool is_hex = type.kind() == TypeKind::kBinary || type.kind() == TypeKind::kFixed;
  cell.text = derived_.emplace_back(is_hex ? to_hex(value.as_bytes()) : to_text(value, type)).as_bytes();
  if (type.kind() == TypeKind::kBoolean) {
    cell.kind = Cell::Kind::kBoolean;
  } else if (type.kind() == TypeKind::kInt || type.kind() == TypeKind::kLong) {
    cell.plain = scan_plain(cell.text);
  } else {
    cell.value = &value;
  }
}

void AvroCells::fill_connect_value(Cell& cell, const Part& part, const Value& value) {
  if (value.is_integer()) {
    const int64_t count = connect_time(part.avro->logical_type, std::to_string(value.as_integer()));
    return fill_primitive(cell, part.type, derived_.emplace_back(count));
  }
  cell.kind = Cell::Kind::kString;
  if (!value.is_list()) {
    cell.text = value.as_bytes();
    return;
  }
  const Value::List& parts = value.as_list();
  const std::string scale = std::to_string(parts[0].as_integer());
  cell.text =
      derived_.emplace_back(connect_decimal(to_base64(parts[1].as_bytes()), scale, part.type)).as_bytes();
}

}  // namespace bergy::ingest
