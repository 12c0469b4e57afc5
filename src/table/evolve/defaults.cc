#include "table/evolve/defaults.h"

#include <algorithm>
#include <utility>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/spec/filter.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"

namespace bergy::table {
namespace {

/// Whether metadata can store the primitive value as it is, and read it back.
bool is_stored_form(const Value& value, const Type& type) {
  if (value.is_list()) return false;
  // The calendar's arithmetic would overflow.
  if (type.kind() == TypeKind::kDate && value.is_integer() && !std::in_range<int32_t>(value.as_integer()))
    return false;
  try {
    return parse_value(to_text(value, type), type) == value;
  } catch (const InvalidInputError&) {
    return false;
  }
}

[[noreturn]] void refuse_default(const Field& field) {
  throw InvalidInputError(
      formatted("the default of '{}' is no value of its type, {}", field.name, field.type.to_string()));
}

Value fitted(const Value& value, const Field& field);

/// An element of a list, an entry of a map or a member of a struct.
Value fitted_item(const Value& item, const Field& field) {
  const auto fit = [&](const Value& part, const Field& member) {
    if (part.is_null() && member.required) refuse_default(field);
    return fitted(part, {.name = field.name + "." + member.name, .type = member.type});
  };
  const std::vector<Field>& members = field.type.fields();
  if (field.type.kind() == TypeKind::kList) return fit(item, members[0]);
  if (!item.is_list() || item.as_list().size() != 2) refuse_default(field);
  const Value::List& pair = item.as_list();
  if (field.type.kind() == TypeKind::kMap)
    return Value(Value::List{fit(pair[0], members[0]), fit(pair[1], members[1])});
  if (!pair[0].is_integer()) refuse_default(field);
  const auto member = std::ranges::find(members, pair[0].as_integer(), &Field::id);
  return member == members.end() ? item : Value(Value::List{pair[0], fit(pair[1], *member)});
}

Value fitted(const Value& value, const Field& field) {
  if (value.is_null()) return value;
  if (field.type.is_nested()) {
    if (!value.is_list()) refuse_default(field);
    Value::List items;
    items.reserve(value.as_list().size());
    for (const Value& item : value.as_list()) items.push_back(fitted_item(item, field));
    return Value(std::move(items));
  }
  if (is_stored_form(value, field.type)) return value;
  if (has_order(field.type) && field.type.kind() != TypeKind::kFixed) {
    const Schema alone = {.fields = {{.id = 1, .name = field.name, .type = field.type}}};
    const Filter test = bind_filter(col(field.name) == value, alone);
    if (test.op == Op::kIn && test.values.size() == 1 && is_stored_form(test.values[0], field.type))
      return test.values[0];
  }
  refuse_default(field);
}

/// A value of the path's first field, with the dates of its last field as timestamps.
Value with_timestamps(const Value& value, std::span<const Field* const> path, const Type& type) {
  if (value.is_null()) return value;
  if (path.size() == 1) return parse_value(to_text(value, path[0]->type), type);
  const TypeKind kind = path[0]->type.kind();
  Value::List items = value.as_list();
  for (Value& item : items) {
    if (kind == TypeKind::kList) {
      item = with_timestamps(item, path.subspan(1), type);
    } else if (const Value::List& pair = item.as_list();
               kind == TypeKind::kMap || pair[0].as_integer() == path[1]->id) {
      item = Value(Value::List{pair[0], with_timestamps(pair[1], path.subspan(1), type)});
    }
  }
  return Value(std::move(items));
}

}  // namespace

void fit_defaults(Field& field, int format_version) {
  // validate_schema lets a write default pass, since other writers leave them in older tables.
  if (format_version < 3 && field.initial_default.is_null() && !field.write_default.is_null()) {
    throw InvalidInputError(
        formatted("column '{}' has a default value, which needs format version 3: set the table property "
                  "'format-version' to '3'",
                  field.name));
  }
  field.initial_default = fitted(field.initial_default, field);
  field.write_default = fitted(field.write_default, field);
  if (!field.type.is_nested()) return;
  std::vector<Field> members = field.type.fields();
  for (Field& member : members) fit_defaults(member, format_version);
  field.type = field.type.with_fields(std::move(members));
}

Field with_promoted(std::span<const Field* const> path, const Type& type) {
  Field field = *path.front();
  if (path.back()->type.kind() == TypeKind::kDate && is_timestamp(type)) {
    field.initial_default = with_timestamps(field.initial_default, path, type);
    field.write_default = with_timestamps(field.write_default, path, type);
  }
  if (path.size() == 1) {
    field.type = type;
  } else {
    std::vector<Field> members = field.type.fields();
    *std::ranges::find(members, path[1]->id, &Field::id) = with_promoted(path.subspan(1), type);
    field.type = field.type.with_fields(std::move(members));
  }
  return field;
}

}  // namespace bergy::table
