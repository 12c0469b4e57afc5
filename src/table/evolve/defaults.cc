#include "table/evolve/defaults.h"

#include <format>

#include "bergy/error.h"
#include "format/filter.h"
#include "format/schema.h"
#include "format/value_text.h"

namespace bergy::table {
namespace {

constexpr size_t kUuidBytes = 16;

/// Whether the value is in the form that metadata stores, where that differs from what people type.
bool is_stored_form(const Value& value, const Type& type) {
  switch (type.kind()) {
    case TypeKind::kDate:
    case TypeKind::kTime: return value.is_integer();
    case TypeKind::kUuid: return value.is_bytes() && value.as_bytes().size() == kUuidBytes;
    case TypeKind::kBinary: return value.is_bytes();
    case TypeKind::kFixed: return value.is_bytes() && std::ssize(value.as_bytes()) == type.length();
    default: return format::is_timestamp(type) ? value.is_integer() : type.is_nested() && value.is_list();
  }
}

Value fitted(const Value& value, const Field& field) {
  if (value.is_null() || is_stored_form(value, field.type)) return value;
  const TypeKind kind = field.type.kind();
  if (kind != TypeKind::kUnknown && kind != TypeKind::kFixed && kind < TypeKind::kGeometry) {
    const Schema alone = {.fields = {{.id = 1, .name = field.name, .type = field.type}}};
    const format::Filter test = format::bind_filter(col(field.name) == value, alone);
    if (test.op == format::Op::kIn && test.values.size() == 1) return test.values.front();
  }
  throw InvalidInputError(
      std::format("the default of '{}' is no value of its type, {}", field.name, field.type.to_string()));
}

}  // namespace

void fit_defaults(Field& field) {
  field.initial_default = fitted(field.initial_default, field);
  field.write_default = fitted(field.write_default, field);
  if (!field.type.is_nested()) return;
  std::vector<Field> members = field.type.fields();
  for (Field& member : members) fit_defaults(member);
  field.type = field.type.with_fields(std::move(members));
}

void promote_field(Field& field, const Type& type) {
  if (field.type.kind() == TypeKind::kDate && format::is_timestamp(type)) {
    for (Value* value : {&field.initial_default, &field.write_default}) {
      if (!value->is_null()) *value = format::parse_value(format::to_text(*value, field.type), type);
    }
  }
  field.type = type;
}

}  // namespace bergy::table
