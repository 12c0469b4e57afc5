#include "bergy/spec/name_mapping.h"

#include <algorithm>

#include "base/errors.h"
#include "base/json.h"
#include "bergy/error.h"

namespace bergy {
namespace {

NameMapping mapping_from_json(Json json) {
  NameMapping mapping;
  for (const Json item : json.items()) {
    MappedField& field = mapping.emplace_back();
    if (const auto id = item.find("field-id")) field.field_id = id->as_int32();
    if (const auto names = item.find("names")) {
      for (const Json name : names->items()) field.names.push_back(name.as_string());
    }
    if (const auto children = item.find("fields")) field.fields = mapping_from_json(*children);
  }
  return mapping;
}

void write_mapping(JsonWriter& out, const NameMapping& mapping) {
  out.begin_array();
  for (const MappedField& field : mapping) {
    out.begin_object();
    if (field.field_id) out.key("field-id").integer(*field.field_id);
    out.key("names").begin_array();
    for (const std::string& name : field.names) out.string(name);
    out.end_array();
    if (!field.fields.empty()) write_mapping(out.key("fields"), field.fields);
    out.end_object();
  }
  out.end_array();
}

}  // namespace

NameMapping parse_name_mapping(std::string_view json) {
  try {
    return mapping_from_json(JsonDocument(json).root());
  } catch (const Error&) {
    rethrow_with_context("cannot read the table property " + std::string(kNameMappingProperty));
  }
}

std::string to_json(const NameMapping& mapping) {
  JsonWriter out;
  write_mapping(out, mapping);
  return out.finish();
}

NameMapping name_mapping_of(const std::vector<Field>& fields) {
  NameMapping mapping;
  for (const Field& field : fields)
    mapping.push_back({{field.name}, field.id, name_mapping_of(field.type.fields())});
  return mapping;
}

const MappedField* find_mapped_field(const NameMapping& mapping, std::string_view name) {
  for (const MappedField& field : mapping) {
    if (std::ranges::find(field.names, name) != field.names.end()) return &field;
  }
  return nullptr;
}

}  // namespace bergy
