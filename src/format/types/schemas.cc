#include "bergy/spec/schemas.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/values.h"

namespace bergy {
namespace {

bool is_one_of(const Type& type, std::initializer_list<TypeKind> kinds) {
  return std::ranges::find(kinds, type.kind()) != kinds.end();
}

using SameName = bool (*)(std::string_view, std::string_view);

// A name may hold dots of its own, so every field that starts it is tried.
const Field* find_by_name(const std::vector<Field>& fields, std::string_view name, SameName same) {
  for (const Field& field : fields) {
    if (same(field.name, name)) return &field;
  }
  for (const Field& field : fields) {
    const size_t size = field.name.size();
    if (name.size() <= size || name[size] != '.' || !same(field.name, name.substr(0, size))) continue;
    const std::string_view rest = name.substr(size + 1);
    if (const Field* found = find_by_name(field.type.fields(), rest, same)) return found;
    // As in Java, `points.x` is short for `points.element.x`, and likewise for a map's values.
    if (field.type.kind() == TypeKind::kList || field.type.kind() == TypeKind::kMap) {
      const Field& item = field.type.fields().back();
      // Trying both readings of `element.` at every level would take exponential time.
      if (item.type.kind() != TypeKind::kStruct ||
          same(item.name + ".", rest.substr(0, item.name.size() + 1)))
        continue;
      if (const Field* found = find_by_name(item.type.fields(), rest, same)) return found;
    }
  }
  return nullptr;
}

// Ids mostly ascend, so a search by halves usually spares a wide table a look at every column.
const Field* guess_by_id(const std::vector<Field>& fields, int32_t field_id) {
  size_t first = 0;
  for (size_t count = fields.size(); count > 1; count -= count / 2) {
    if (fields[first + (count / 2)].id <= field_id) first += count / 2;
  }
  return !fields.empty() && fields[first].id == field_id ? &fields[first] : nullptr;
}

const Field* find_by_id(const std::vector<Field>& fields, int32_t field_id) {
  if (const Field* field = guess_by_id(fields, field_id)) return field;
  for (const Field& field : fields) {
    if (field.id == field_id) return &field;
    if (!field.type.is_nested()) continue;
    if (const Field* found = find_by_id(field.type.fields(), field_id)) return found;
  }
  return nullptr;
}

}  // namespace

const Field* Schema::find(int32_t field_id) const { return find_by_id(fields, field_id); }

const Field* Schema::find(std::string_view name) const {
  const Field* exact =
      find_by_name(fields, name, [](std::string_view a, std::string_view b) { return a == b; });
  return exact != nullptr ? exact : find_by_name(fields, name, equals_ignoring_case);
}

namespace {

// Comparing two names takes the product of their lengths.
constexpr size_t kLongestSuggestion = 256;

std::vector<Field> select(const std::vector<Field>& fields, const std::unordered_set<int32_t>& ids) {
  std::vector<Field> selected;
  for (const Field& field : fields) {
    if (ids.contains(field.id)) {
      selected.push_back(field);
      continue;
    }
    std::vector<Field> children = select(field.type.fields(), ids);
    if (children.empty()) continue;
    // A map is no map without both its keys and its values.
    if (field.type.kind() == TypeKind::kMap) {
      const Field& value = field.type.fields()[1];
      children = {field.type.fields()[0], children.back().id == value.id ? children.back() : value};
    }
    selected.push_back(field);
    selected.back().type = field.type.with_fields(std::move(children));
  }
  return selected;
}

std::vector<Field> renumber(std::vector<Field> fields, const std::vector<Field>& previous, int32_t& last_id,
                            std::unordered_map<int32_t, int32_t>& new_ids) {
  std::unordered_map<std::string_view, const Field*> namesakes;
  for (const Field& field : previous) namesakes.emplace(field.name, &field);
  for (Field& field : fields) {
    const auto namesake = namesakes.find(field.name);
    field.id = new_ids[field.id] = namesake != namesakes.end() ? namesake->second->id : ++last_id;
  }
  for (Field& field : fields) {
    if (!field.type.is_nested()) continue;
    const auto namesake = namesakes.find(field.name);
    const Type before = namesake != namesakes.end() ? namesake->second->type : Type();
    field.type = field.type.with_fields(renumber(field.type.fields(), before.fields(), last_id, new_ids));
  }
  return fields;
}

void collect_names(const std::vector<Field>& fields, const std::string& prefix, size_t longest,
                   std::vector<std::string>& names) {
  for (const Field& field : fields) {
    if (prefix.size() + field.name.size() > longest) continue;
    names.push_back(prefix + field.name);
    collect_names(field.type.fields(), names.back() + ".", longest, names);
  }
}

bool needs_version_3(TypeKind kind) {
  return kind == TypeKind::kUnknown || kind == TypeKind::kTimestampNs || kind == TypeKind::kTimestampTzNs ||
         kind == TypeKind::kGeometry || kind == TypeKind::kGeography || kind == TypeKind::kVariant;
}

void validate_field(const Field& field, const std::string& name, int format_version) {
  const auto refuse = [&](std::string_view reason) {
    throw InvalidInputError(formatted("column '{}' {}", name, reason));
  };
  const TypeKind kind = field.type.kind();
  const bool has_default = !field.initial_default.is_null() || !field.write_default.is_null();
  if (field.name.empty()) refuse("needs a name");
  if (field.id >= field_ids::kFirstReserved) refuse("has a field id that the specification reserves");
  if (format_version < 3 && (needs_version_3(kind) || !field.initial_default.is_null())) {
    refuse(formatted("has {}, which needs format version 3: set the table property 'format-version' to '3'",
                     needs_version_3(kind) ? "the type " + field.type.to_string() : "a default value"));
  }
  if (kind == TypeKind::kUnknown && field.required) refuse("has the type unknown, so it cannot be required");
  if (has_default && needs_version_3(kind) && !is_timestamp(field.type)) {
    refuse(formatted("has the type {}, whose only default is NULL", field.type.to_string()));
  }
}

void validate_fields(const std::vector<Field>& fields, const std::string& prefix, int format_version,
                     std::unordered_set<int32_t>& ids) {
  std::unordered_set<std::string_view> names;
  for (const Field& field : fields) {
    const std::string name = prefix + field.name;
    validate_field(field, name, format_version);
    if (!names.insert(field.name).second)
      throw InvalidInputError(formatted("two columns are named '{}'", name));
    if (!ids.insert(field.id).second) {
      throw InvalidInputError(formatted("column '{}' has the field id {} of another", name, field.id));
    }
    validate_fields(field.type.fields(), name + ".", format_version, ids);
  }
}

void validate_identifier(const Schema& schema, int32_t field_id) {
  const std::vector<const Field*> path = path_to_field(schema.fields, field_id);
  if (path.empty()) throw InvalidInputError(formatted("identifier field {} is not in the schema", field_id));
  const auto refuse = [&](std::string_view reason) {
    throw InvalidInputError(
        formatted("'{}' cannot be an identifier field: {}", full_name(schema, field_id), reason));
  };
  const Type& type = path.back()->type;
  if (!type.is_primitive() || is_floating_point(type)) refuse("it has the type " + type.to_string());
  if (is_repeated(path)) refuse("it lies in a list or a map");
  if (!std::ranges::all_of(path, &Field::required)) refuse("it can be NULL");
}

}  // namespace

bool is_floating_point(const Type& type) {
  return type.kind() == TypeKind::kFloat || type.kind() == TypeKind::kDouble;
}

bool is_number(const Type& type) {
  return is_one_of(type, {TypeKind::kInt, TypeKind::kLong, TypeKind::kDecimal}) || is_floating_point(type);
}

bool is_timestamp(const Type& type) {
  using enum TypeKind;
  return is_one_of(type, {kTimestamp, kTimestampTz, kTimestampNs, kTimestampTzNs});
}

bool is_temporal(const Type& type) {
  return is_one_of(type, {TypeKind::kDate, TypeKind::kTime}) || is_timestamp(type);
}

bool is_bytes(const Type& type) {
  return is_one_of(type, {TypeKind::kString, TypeKind::kUuid, TypeKind::kFixed, TypeKind::kBinary});
}

bool is_geospatial(const Type& type) { return is_one_of(type, {TypeKind::kGeometry, TypeKind::kGeography}); }

bool has_order(const Type& type) {
  return type.is_primitive() && type.kind() != TypeKind::kUnknown && !is_geospatial(type);
}

int decimal_byte_width(int precision) {
  return static_cast<int>(decimal_to_bytes(power_of_ten(precision) - 1).size());
}

bool can_promote(const Type& from, const Type& to, int format_version) {
  if (from == to) return !from.is_nested();
  switch (from.kind()) {
    case TypeKind::kUnknown: return format_version >= 3;
    case TypeKind::kInt: return to.kind() == TypeKind::kLong;
    case TypeKind::kFloat: return to.kind() == TypeKind::kDouble;
    case TypeKind::kDate:
      return format_version >= 3 &&
             (to.kind() == TypeKind::kTimestamp || to.kind() == TypeKind::kTimestampNs);
    case TypeKind::kDecimal:
      return to.kind() == TypeKind::kDecimal && to.scale() == from.scale() &&
             to.precision() > from.precision();
    default: return false;
  }
}

void for_each_field(const std::vector<Field>& fields, const std::function<void(const Field&)>& visit) {
  for (const Field& field : fields) {
    visit(field);
    for_each_field(field.type.fields(), visit);
  }
}

int32_t highest_field_id(const std::vector<Field>& fields) {
  int32_t highest = 0;
  for_each_field(fields, [&](const Field& field) { highest = std::max(highest, field.id); });
  return highest;
}

std::vector<const Field*> path_to_field(const std::vector<Field>& fields, int32_t field_id) {
  if (const Field* field = guess_by_id(fields, field_id)) return {field};
  for (const Field& field : fields) {
    if (field.id == field_id) return {&field};
    if (!field.type.is_nested()) continue;
    std::vector<const Field*> path = path_to_field(field.type.fields(), field_id);
    if (path.empty()) continue;
    path.insert(path.begin(), &field);
    return path;
  }
  return {};
}

bool is_repeated(std::span<const Field* const> path) {
  return !path.empty() && std::ranges::any_of(path.first(path.size() - 1), [](const Field* parent) {
    return parent->type.kind() != TypeKind::kStruct;
  });
}

std::string full_name(const Schema& schema, int32_t field_id) {
  std::vector<std::string> names;
  for (const Field* field : path_to_field(schema.fields, field_id)) names.push_back(field->name);
  return join(names, ".");
}

const Field& require_field(const Schema& schema, std::string_view name) {
  if (const Field* field = schema.find(name)) return *field;
  std::vector<std::string> names;
  collect_names(schema.fields, "", std::min(name.size() * 2, kLongestSuggestion), names);
  const std::optional<std::string> closest = closest_name(name, names);
  throw InvalidInputError(
      formatted("there is no column '{}'{}", name, closest ? "; did you mean '" + *closest + "'?" : ""));
}

Schema select_fields(const Schema& schema, std::span<const int32_t> field_ids) {
  return {.fields = select(schema.fields, {field_ids.begin(), field_ids.end()}),
          .schema_id = schema.schema_id};
}

Schema assign_fresh_ids(const Schema& schema, int32_t& last_id, const Schema* keep_ids_of) {
  const Schema none;
  std::unordered_map<int32_t, int32_t> new_ids;
  Schema result = schema;
  result.fields =
      renumber(schema.fields, (keep_ids_of != nullptr ? keep_ids_of : &none)->fields, last_id, new_ids);
  std::unordered_map<int32_t, int> holders;
  for_each_field(schema.fields, [&](const Field& field) { ++holders[field.id]; });
  for (int32_t& id : result.identifier_field_ids) {
    if (holders[id] != 1) {
      throw InvalidInputError(formatted("identifier field id {} must be the id of exactly one column", id));
    }
    id = new_ids[id];
  }
  return result;
}

void validate_schema(const Schema& schema, int format_version) {
  if (schema.fields.empty()) throw InvalidInputError("a table needs at least one column");
  std::unordered_set<int32_t> ids;
  validate_fields(schema.fields, "", format_version, ids);
  for (const int32_t field_id : schema.identifier_field_ids) validate_identifier(schema, field_id);
}

}  // namespace bergy
