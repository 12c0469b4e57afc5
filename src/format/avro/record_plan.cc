#include "format/avro/record_plan.h"

namespace bergy::avro {

bool is_stored_as(const Node& node, const Type& type) {
  const Node& value = node.without_null();
  if (value.kind == Kind::kNull) return true;
  switch (type.kind()) {
    case TypeKind::kBoolean: return value.kind == Kind::kBoolean;
    case TypeKind::kInt:
    case TypeKind::kLong: return value.kind == Kind::kInt || value.kind == Kind::kLong;
    case TypeKind::kString:
    case TypeKind::kBinary: return value.kind == Kind::kString || value.kind == Kind::kBytes;
    case TypeKind::kStruct: return value.kind == Kind::kRecord;
    case TypeKind::kList:
      return value.kind == Kind::kArray && is_stored_as(value.children[0], type.fields()[0].type);
    case TypeKind::kMap: {
      if (value.kind != Kind::kArray) return false;
      const Node& pair = value.children[0].without_null();
      return pair.kind == Kind::kRecord && pair.children.size() == 2 &&
             is_stored_as(pair.children[0], type.fields()[0].type) &&
             is_stored_as(pair.children[1], type.fields()[1].type);
    }
    default: return false;
  }
}

}  // namespace bergy::avro
