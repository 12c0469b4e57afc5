#include "format/types/schema_json.h"

#include <algorithm>
#include <cmath>

#include "base/errors.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"

namespace bergy {
namespace {

Type type_from_json(Json json);

std::vector<Field> fields_from_json(Json json) {
  std::vector<Field> fields;
  for (const Json item : json["fields"].items()) {
    Field field{.id = item["id"].as_int32(), .name = item["name"].as_string()};
    try {
      field.type = type_from_json(item["type"]);
      field.required = item["required"].as_bool();
      if (const auto doc = item.find("doc")) field.doc = doc->as_string();
      if (const auto value = item.find("initial-default"))
        field.initial_default = value_from_json(*value, field.type);
      if (const auto value = item.find("write-default"))
        field.write_default = value_from_json(*value, field.type);
    } catch (const Error&) {
      rethrow_with_context("field '" + field.name + "'");
    }
    fields.push_back(std::move(field));
  }
  return fields;
}

Type type_from_json(Json json) {
  if (json.is_string()) return parse_type(json.as_view());
  const std::string_view kind = json["type"].as_view();
  if (kind == "struct") return types::struct_of(fields_from_json(json));
  if (kind == "list") {
    return types::list_of(type_from_json(json["element"]), json["element-required"].as_bool(),
                          json["element-id"].as_int32());
  }
  if (kind == "map") {
    return types::map_of(type_from_json(json["key"]), type_from_json(json["value"]),
                         json["value-required"].as_bool(), json["key-id"].as_int32(),
                         json["value-id"].as_int32());
  }
  throw UnsupportedError(formatted("unknown type '{}'", kind));
}

void write_type(JsonWriter& out, const Type& type);

void write_fields(JsonWriter& out, const std::vector<Field>& fields) {
  out.key("fields").begin_array();
  for (const Field& field : fields) {
    out.begin_object().key("id").integer(field.id).key("name").string(field.name);
    write_type(out.key("required").boolean(field.required).key("type"), field.type);
    if (!field.doc.empty()) out.key("doc").string(field.doc);
    if (!field.initial_default.is_null())
      write_json(out.key("initial-default"), field.initial_default, field.type);
    if (!field.write_default.is_null()) write_json(out.key("write-default"), field.write_default, field.type);
    out.end_object();
  }
  out.end_array();
}

void write_type(JsonWriter& out, const Type& type) {
  if (!type.is_nested()) {
    out.string(type.to_string());
    return;
  }
  out.begin_object().key("type");
  if (type.kind() == TypeKind::kStruct) {
    write_fields(out.string("struct"), type.fields());
  } else {
    out.string(type.kind() == TypeKind::kList ? "list" : "map");
    for (const Field& field : type.fields()) {
      write_type(out.key(field.name + "-id").integer(field.id).key(field.name), field.type);
      if (field.name != "key") out.key(field.name + "-required").boolean(field.required);
    }
  }
  out.end_object();
}

Value pair_of(Value first, Value second) { return Value(Value::List{std::move(first), std::move(second)}); }

Value nested_value_from_json(Json json, const Type& type) {
  const std::vector<Field>& fields = type.fields();
  Value::List items;
  if (type.kind() == TypeKind::kList) {
    for (const Json item : json.items()) items.push_back(value_from_json(item, fields[0].type));
  } else if (type.kind() == TypeKind::kMap) {
    const std::vector<Json> keys = json["keys"].items();
    const std::vector<Json> values = json["values"].items();
    if (keys.size() != values.size()) throw CorruptFileError("a map's keys and values differ in number");
    for (size_t i = 0; i < keys.size(); ++i) {
      items.push_back(
          pair_of(value_from_json(keys[i], fields[0].type), value_from_json(values[i], fields[1].type)));
    }
  } else {
    json.for_each_member([&](std::string_view key, Json member) {
      const auto field = std::ranges::find(fields, parse_integer(key).value_or(-1), &Field::id);
      if (field != fields.end()) items.push_back(pair_of(field->id, value_from_json(member, field->type)));
    });
  }
  return Value(std::move(items));
}

void write_nested_value(JsonWriter& out, const Value::List& items, const Type& type) {
  const std::vector<Field>& fields = type.fields();
  if (type.kind() == TypeKind::kList) {
    out.begin_array();
    for (const Value& item : items) write_json(out, item, fields[0].type);
    out.end_array();
    return;
  }
  out.begin_object();
  if (type.kind() == TypeKind::kMap) {
    for (const size_t side : {0, 1}) {
      out.key(side == 0 ? "keys" : "values").begin_array();
      for (const Value& pair : items) write_json(out, pair.as_list()[side], fields[side].type);
      out.end_array();
    }
  } else {
    for (const Value& pair : items) {
      const auto field = std::ranges::find(fields, pair.as_list()[0].as_integer(), &Field::id);
      if (field != fields.end())
        write_json(out.key(std::to_string(field->id)), pair.as_list()[1], field->type);
    }
  }
  out.end_object();
}

// Partition fields and sort fields name their columns and transform alike.
template <typename TransformedField>
TransformedField transformed_field_from_json(Json json) {
  TransformedField field{.transform = Transform::parse(json["transform"].as_view())};
  const std::optional<Json> several = json.find("source-ids");
  const std::vector<Json> ids = several ? several->items() : std::vector<Json>();
  field.source_id = ids.empty() ? json["source-id"].as_int32() : ids[0].as_int32();
  for (size_t i = 1; i < ids.size(); ++i) field.other_source_ids.push_back(ids[i].as_int32());
  if (ids.size() > 1) field.transform = {TransformKind::kUnknown, 0, json["transform"].as_string()};
  return field;
}

template <typename TransformedField>
void write_transform_and_sources(JsonWriter& out, const TransformedField& field) {
  out.key("transform").string(field.transform.to_string());
  if (field.other_source_ids.empty()) {
    out.key("source-id").integer(field.source_id);
    return;
  }
  out.key("source-ids").begin_array().integer(field.source_id);
  for (const int32_t id : field.other_source_ids) out.integer(id);
  out.end_array();
}

}  // namespace

Schema schema_from_json(Json json) {
  Schema schema{.fields = fields_from_json(json)};
  if (const auto id = json.find("schema-id")) schema.schema_id = id->as_int32();
  if (const auto ids = json.find("identifier-field-ids")) {
    for (const Json id : ids->items()) schema.identifier_field_ids.push_back(id.as_int32());
  }
  return schema;
}

void write_json(JsonWriter& out, const Schema& schema) {
  out.begin_object().key("type").string("struct").key("schema-id").integer(schema.schema_id);
  if (!schema.identifier_field_ids.empty()) {
    out.key("identifier-field-ids").begin_array();
    for (const int32_t id : schema.identifier_field_ids) out.integer(id);
    out.end_array();
  }
  write_fields(out, schema.fields);
  out.end_object();
}

Value value_from_json(Json json, const Type& type) {
  if (json.is_null()) return {};
  if (type.is_nested()) return nested_value_from_json(json, type);
  return parse_value(json.is_string() ? json.as_string() : json.to_text(), type);
}

void write_json(JsonWriter& out, const Value& value, const Type& type) {
  if (value.is_list()) {
    write_nested_value(out, value.as_list(), type);
    return;
  }
  const bool is_number = type.kind() == TypeKind::kInt || type.kind() == TypeKind::kLong ||
                         (value.is_double() && std::isfinite(value.as_double()));
  if (value.is_null() || value.is_bool() || is_number) {
    out.raw(to_text(value, type));
  } else {
    out.string(to_text(value, type));
  }
}

std::vector<PartitionField> partition_fields_from_json(Json json) {
  std::vector<PartitionField> fields;
  for (const Json item : json.items()) {
    auto field = transformed_field_from_json<PartitionField>(item);
    field.name = item["name"].as_string();
    const std::optional<Json> id = item.find("field-id");
    field.field_id = id ? id->as_int32() : kFirstPartitionFieldId + static_cast<int32_t>(fields.size());
    fields.push_back(std::move(field));
  }
  return fields;
}

void write_json(JsonWriter& out, const std::vector<PartitionField>& fields) {
  out.begin_array();
  for (const PartitionField& field : fields) {
    write_transform_and_sources(out.begin_object().key("name").string(field.name), field);
    out.key("field-id").integer(field.field_id).end_object();
  }
  out.end_array();
}

SortOrder sort_order_from_json(Json json) {
  SortOrder order{.order_id = json["order-id"].as_int32()};
  for (const Json item : json["fields"].items()) {
    auto field = transformed_field_from_json<SortField>(item);
    field.descending = equals_ignoring_case(item["direction"].as_view(), "desc");
    field.nulls_first = equals_ignoring_case(item["null-order"].as_view(), "nulls-first");
    order.fields.push_back(std::move(field));
  }
  return order;
}

void write_json(JsonWriter& out, const SortOrder& order) {
  out.begin_object().key("order-id").integer(order.order_id).key("fields").begin_array();
  for (const SortField& field : order.fields) {
    write_transform_and_sources(out.begin_object(), field);
    out.key("direction").string(field.descending ? "desc" : "asc");
    out.key("null-order").string(field.nulls_first ? "nulls-first" : "nulls-last").end_object();
  }
  out.end_array().end_object();
}

std::string to_json(const Schema& schema) {
  JsonWriter out;
  write_json(out, schema);
  return out.finish();
}

Schema parse_schema(std::string_view json) { return schema_from_json(JsonDocument(json).root()); }

}  // namespace bergy
