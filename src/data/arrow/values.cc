#include "bergy/arrow/values.h"

#include <arrow/api.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "base/formatted.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"

namespace bergy::data {
namespace {

template <typename Number>
Number number_at(const arrow::Array& array, int64_t row) {
  Number number;  // Copied, since another library's decimals need not be aligned as Int128 is.
  std::memcpy(&number, array.data()->buffers[1]->data() + ((array.offset() + row) * sizeof number),
              sizeof number);
  return number;
}

Value pair_of(Value first, Value second) { return Value(Value::List{std::move(first), std::move(second)}); }

Value struct_at(const arrow::StructArray& array, int64_t row, const Type& type) {
  Value::List members;
  for (int index = 0; const Field& field : type.fields()) {
    members.push_back(pair_of(field.id, value_at(*array.field(index++), row, field.type)));
  }
  return Value(std::move(members));
}

Value items_at(const arrow::ListArray& array, int64_t row, const Type& type) {
  const std::vector<Field>& fields = type.fields();
  Value::List items;
  for (int64_t item = array.value_offset(row); item < array.value_offset(row + 1); ++item) {
    if (type.kind() == TypeKind::kList) {
      items.push_back(value_at(*array.values(), item, fields[0].type));
      continue;
    }
    const auto& entries = static_cast<const arrow::StructArray&>(*array.values());
    items.push_back(pair_of(value_at(*entries.field(0), item, fields[0].type),
                            value_at(*entries.field(1), item, fields[1].type)));
  }
  return Value(std::move(items));
}

template <typename Builder, typename... Arguments>
Builder& append(arrow::ArrayBuilder& builder, const Arguments&... arguments) {
  auto& typed = static_cast<Builder&>(builder);
  check(typed.Append(arguments...));
  return typed;
}

void append_fixed(arrow::ArrayBuilder& builder, const std::string& bytes, const Type& type) {
  if (std::cmp_not_equal(bytes.size(), static_cast<arrow::FixedSizeBinaryBuilder&>(builder).byte_width())) {
    throw InvalidInputError(formatted("a value of {} bytes is not a {}", bytes.size(), type.to_string()));
  }
  append<arrow::FixedSizeBinaryBuilder>(builder, bytes);
}

void append_struct(arrow::ArrayBuilder& builder, const Value::List& members, const Type& type) {
  append<arrow::StructBuilder>(builder);
  const auto id_of = [](const Value& pair) { return pair.as_list()[0].as_integer(); };
  for (int index = 0; const Field& field : type.fields()) {
    const bool is_in_place = index < std::ssize(members) && id_of(members[index]) == field.id;
    const auto member = is_in_place ? members.begin() + index : std::ranges::find(members, field.id, id_of);
    append_value(*builder.child(index++),
                 member == members.end() ? field.initial_default : member->as_list()[1], field.type);
  }
}

void append_nested(arrow::ArrayBuilder& builder, const Value::List& items, const Type& type) {
  if (type.kind() == TypeKind::kStruct) {
    append_struct(builder, items, type);
  } else if (type.kind() == TypeKind::kList) {
    auto& list = append<arrow::ListBuilder>(builder);
    for (const Value& item : items) append_value(*list.value_builder(), item, type.fields()[0].type);
  } else if (type.kind() == TypeKind::kMap) {
    auto& map = append<arrow::MapBuilder>(builder);
    for (const Value& entry : items) {
      append_value(*map.key_builder(), entry.as_list()[0], type.fields()[0].type);
      append_value(*map.item_builder(), entry.as_list()[1], type.fields()[1].type);
    }
  } else {
    append<arrow::StructBuilder>(builder);
    append<arrow::BinaryBuilder>(*builder.child(0), items[0].as_bytes());
    append<arrow::BinaryBuilder>(*builder.child(1), items[1].as_bytes());
  }
}

/// MapBuilder forgets the metadata of its key field, so the finished array is given its type again.
void set_type(arrow::ArrayData& data, const std::shared_ptr<arrow::DataType>& type) {
  data.type = type;
  for (int index = 0; index < type->num_fields(); ++index) {
    set_type(*data.child_data[index], type->field(index)->type());
  }
}

template <typename ValueOf>
ArrayPtr build_array(const Type& type, size_t length, const ValueOf& value_of) {
  const auto arrow_type = to_arrow_type(type);
  const auto builder = unwrap(arrow::MakeBuilder(arrow_type));
  for (size_t row = 0; row < length; ++row) append_value(*builder, value_of(row), type);
  const auto data = unwrap(builder->Finish())->data();
  set_type(*data, arrow_type);
  return arrow::MakeArray(data);
}

}  // namespace

Value value_at(const arrow::Array& array, int64_t row, const Type& type) {
  if (array.IsNull(row)) return {};
  switch (type.kind()) {
    case TypeKind::kUnknown: return {};
    case TypeKind::kBoolean: return static_cast<const arrow::BooleanArray&>(array).Value(row);
    case TypeKind::kInt:
    case TypeKind::kDate: return number_at<int32_t>(array, row);
    case TypeKind::kFloat: return static_cast<double>(number_at<float>(array, row));
    case TypeKind::kDouble: return number_at<double>(array, row);
    case TypeKind::kDecimal: return Decimal{number_at<Int128>(array, row), type.scale()};
    case TypeKind::kUuid:
    case TypeKind::kFixed: return static_cast<const arrow::FixedSizeBinaryArray&>(array).GetString(row);
    case TypeKind::kString:
    case TypeKind::kBinary:
    case TypeKind::kGeometry:
    case TypeKind::kGeography: return static_cast<const arrow::BinaryArray&>(array).GetString(row);
    case TypeKind::kVariant: {
      const auto& parts = static_cast<const arrow::StructArray&>(array);
      return pair_of(value_at(*parts.field(0), row, types::binary()),
                     value_at(*parts.field(1), row, types::binary()));
    }
    case TypeKind::kStruct: return struct_at(static_cast<const arrow::StructArray&>(array), row, type);
    case TypeKind::kList:
    case TypeKind::kMap: return items_at(static_cast<const arrow::ListArray&>(array), row, type);
    default: return number_at<int64_t>(array, row);
  }
}

void append_value(arrow::ArrayBuilder& builder, const Value& value, const Type& type) {
  if (value.is_null() || type.kind() == TypeKind::kUnknown) return check(builder.AppendNull());
  switch (type.kind()) {
    case TypeKind::kBoolean: append<arrow::BooleanBuilder>(builder, value.as_bool()); break;
    case TypeKind::kInt:
      append<arrow::Int32Builder>(builder, static_cast<int32_t>(value.as_integer()));
      break;
    case TypeKind::kDate:
      append<arrow::Date32Builder>(builder, static_cast<int32_t>(value.as_integer()));
      break;
    case TypeKind::kLong: append<arrow::Int64Builder>(builder, value.as_integer()); break;
    case TypeKind::kTime: append<arrow::Time64Builder>(builder, value.as_integer()); break;
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
    case TypeKind::kTimestampNs:
    case TypeKind::kTimestampTzNs: append<arrow::TimestampBuilder>(builder, value.as_integer()); break;
    case TypeKind::kFloat: append<arrow::FloatBuilder>(builder, static_cast<float>(value.as_double())); break;
    case TypeKind::kDouble: append<arrow::DoubleBuilder>(builder, value.as_double()); break;
    case TypeKind::kDecimal:
      append<arrow::FixedSizeBinaryBuilder>(builder,
                                            reinterpret_cast<const uint8_t*>(&value.as_decimal().unscaled));
      break;
    case TypeKind::kUuid:
    case TypeKind::kFixed: append_fixed(builder, value.as_bytes(), type); break;
    case TypeKind::kString:
    case TypeKind::kBinary:
    case TypeKind::kGeometry:
    case TypeKind::kGeography: append<arrow::BinaryBuilder>(builder, value.as_bytes()); break;
    default: append_nested(builder, value.as_list(), type);
  }
}

ArrayPtr array_of(std::span<const Value> values, const Type& type) {
  return build_array(type, values.size(), [&](size_t row) -> const Value& { return values[row]; });
}

ArrayPtr constant_array(const Value& value, const Type& type, int64_t length) {
  if (value.is_null()) return unwrap(arrow::MakeArrayOfNull(to_arrow_type(type), length));
  if (!type.is_primitive()) return build_array(type, length, [&](size_t) -> const Value& { return value; });
  return unwrap(arrow::MakeArrayFromScalar(*unwrap(array_of({&value, 1}, type)->GetScalar(0)), length));
}

BatchPtr batch_of(const Schema& schema, std::span<const std::vector<Value>> rows) {
  arrow::ArrayVector columns;
  for (const Field& field : schema.fields) {
    const size_t index = columns.size();
    columns.push_back(build_array(field.type, rows.size(),
                                  [&](size_t row) -> const Value& { return rows[row].at(index); }));
  }
  return arrow::RecordBatch::Make(to_arrow_schema(schema), std::ssize(rows), std::move(columns));
}

ArrayPtr relabel(const ArrayPtr& array, const std::shared_ptr<arrow::DataType>& type) {
  const auto data = array->data()->Copy();
  data->type = type;
  return arrow::MakeArray(data);
}

ArrayPtr column_of(const arrow::RecordBatch& batch, const Schema& schema, int32_t field_id) {
  const std::vector<const Field*> path = path_to_field(schema.fields, field_id);
  if (path.empty() || is_repeated(path)) {
    throw InvalidInputError(formatted("the rows have no single value for field {}", field_id));
  }
  ArrayPtr column = batch.column(static_cast<int>(path[0] - schema.fields.data()));
  for (size_t depth = 1; depth < path.size(); ++depth) {
    const auto index = static_cast<int>(path[depth] - path[depth - 1]->type.fields().data());
    column = unwrap(static_cast<const arrow::StructArray&>(*column).GetFlattenedField(index));
  }
  return column;
}

}  // namespace bergy::data
