#include "data/read/columns/projection.h"

#include <arrow/api.h>
#include <arrow/util/bitmap_ops.h>

#include <utility>

#include "base/formatted.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "data/arrow/compact.h"
#include "data/read/columns/convert.h"

namespace bergy::data {

FieldProjection::FieldProjection(const Field& field, const FileColumn& parent, const Constants& constants)
    : field_(field), type_(to_arrow_type(field.type)) {
  for (int position = 0; const FileColumn& column : parent.children) {
    if (column.field_id == field.id) {
      source_ = position;
      for (const Field& child : field.type.fields()) children_.emplace_back(child, column, constants);
      return;
    }
    if (column.selected) ++position;
  }
  const auto constant = constants.find(field.id);
  constant_ = constant != constants.end() ? constant->second : field.initial_default;
  if (field.required && constant_.is_null() && field.type.kind() != TypeKind::kUnknown) {
    throw CorruptFileError(formatted("it lacks the required field {} (id {})", field.name, field.id));
  }
}

ArrayPtr FieldProjection::apply(const std::vector<ArrayPtr>& siblings, int64_t length) {
  return source_ < 0 ? constant(length) : shape(siblings.at(source_));
}

ArrayPtr FieldProjection::constant(int64_t length) {
  if (!constants_ || constants_->length() < length)
    constants_ = constant_array(constant_, field_.type, length);
  return constants_->Slice(0, length);
}

ArrayPtr FieldProjection::shape(const ArrayPtr& column) {
  if (const auto whole = expanded_type(*column->type()); whole && whole->Equals(*type_)) return column;
  const ArrayPtr stored = expand(column);
  const arrow::Type::type stored_type = stored->type_id();
  ArrayPtr result;
  if (field_.type.is_primitive()) {
    result = stored->type()->Equals(*type_) ? stored : convert_primitive(stored, field_.type);
  } else if (stored_type == arrow::Type::STRUCT) {
    result = field_.type.kind() == TypeKind::kVariant
                 ? convert_variant(stored)
                 : project_struct(static_cast<const arrow::StructArray&>(*stored));
  } else if (stored_type == arrow::Type::LIST || stored_type == arrow::Type::MAP) {
    result = project_repeated(static_cast<const arrow::ListArray&>(*stored));
  }
  if (result) return result;
  throw CorruptFileError(formatted("it stores {} as {}, which cannot be read as {}", field_.name,
                                   stored->type()->ToString(), field_.type.to_string()));
}

ArrayPtr FieldProjection::project_struct(const arrow::StructArray& stored) {
  const int64_t length = stored.length();
  std::shared_ptr<arrow::Buffer> validity = stored.null_bitmap();
  if (validity && stored.offset() != 0) {
    validity = unwrap(
        arrow::internal::CopyBitmap(arrow::default_memory_pool(), validity->data(), stored.offset(), length));
  }
  arrow::ArrayVector members;
  for (FieldProjection& child : children_) members.push_back(child.apply(stored.fields(), length));
  return std::make_shared<arrow::StructArray>(type_, length, members, validity, stored.null_count());
}

ArrayPtr FieldProjection::project_repeated(const arrow::ListArray& stored) {
  const ArrayPtr& items = stored.values();
  const auto result = stored.data()->Copy();
  result->type = type_;
  if (field_.type.kind() == TypeKind::kList) {
    result->child_data = {children_[0].apply({items}, items->length())->data()};
    return arrow::MakeArray(result);
  }
  const arrow::ArrayVector& entries = static_cast<const arrow::StructArray&>(*items).fields();
  const ArrayPtr keys = children_[0].apply(entries, items->length());
  const ArrayPtr values = children_[1].apply(entries, items->length());
  if (keys->null_count() > 0) throw CorruptFileError(formatted("its map {} has a NULL key", field_.name));
  result->child_data = {arrow::ArrayData::Make(type_->field(0)->type(), items->length(), {nullptr},
                                               {keys->data(), values->data()}, 0)};
  return arrow::MakeArray(result);
}

}  // namespace bergy::data
