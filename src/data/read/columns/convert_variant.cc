// Checks a stored variant column, and puts shredded values together again.
#include <arrow/api.h>

#include <string>
#include <vector>

#include "base/formatted.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "bergy/spec/variant.h"
#include "data/read/columns/convert.h"
#include "data/read/columns/shredded_values.h"

namespace bergy::data {
namespace {

using variant::Primitive;
using Id = arrow::Type;

const arrow::StructArray& as_struct(const arrow::Array& array) {
  if (array.type_id() != Id::STRUCT)
    throw CorruptFileError("a shredded variant has a part that is not a group");
  return static_cast<const arrow::StructArray&>(array);
}

/// Null if the group has no such column.
std::shared_ptr<arrow::BinaryArray> bytes_column(const arrow::StructArray& group, const std::string& name) {
  const ArrayPtr stored = group.GetFieldByName(name);
  const ArrayPtr bytes = stored ? convert_primitive(stored, types::binary()) : nullptr;
  if (stored && !bytes) throw CorruptFileError(formatted("the {} of a variant is not binary", name));
  return std::static_pointer_cast<arrow::BinaryArray>(bytes);
}

Primitive primitive_of(const arrow::DataType& type) {
  switch (type.id()) {
    case Id::BOOL: return Primitive::kTrue;
    case Id::STRING: return Primitive::kString;
    case Id::BINARY: return Primitive::kBinary;
    case Id::INT8: return Primitive::kInt8;
    case Id::INT16: return Primitive::kInt16;
    case Id::INT32: return Primitive::kInt32;
    case Id::INT64: return Primitive::kInt64;
    case Id::FLOAT: return Primitive::kFloat;
    case Id::DOUBLE: return Primitive::kDouble;
    case Id::DATE32: return Primitive::kDate;
    case Id::TIME64:
      if (static_cast<const arrow::TimeType&>(type).unit() == arrow::TimeUnit::MICRO) return Primitive::kTime;
      break;
    case Id::FIXED_SIZE_BINARY:
      if (type.byte_width() == 16) return Primitive::kUuid;
      break;
    case Id::TIMESTAMP: {
      const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
      const bool zoned = !timestamp.timezone().empty();
      if (timestamp.unit() == arrow::TimeUnit::MICRO)
        return zoned ? Primitive::kTimestampTz : Primitive::kTimestamp;
      if (timestamp.unit() == arrow::TimeUnit::NANO)
        return zoned ? Primitive::kTimestampTzNs : Primitive::kTimestampNs;
      break;
    }
    default: break;
  }
  throw CorruptFileError(
      formatted("a variant is shredded as {}, which is not a variant type", type.ToString()));
}

std::string_view fixed_bytes(const arrow::Array& array, int64_t row) {
  const int64_t width = array.type()->byte_width();
  return {array.data()->buffers[1]->data_as<char>() + ((array.offset() + row) * width),
          static_cast<size_t>(width)};
}

std::string encode_decimal(const arrow::Array& array, int64_t row) {
  const auto [type, scale] = shredded_type(*array.type());
  const size_t size = type == Primitive::kDecimal4 ? 4 : (type == Primitive::kDecimal8 ? 8 : 16);
  return encode_primitive(type,
                          static_cast<char>(scale) + std::string(fixed_bytes(array, row).substr(0, size)));
}

}  // namespace

std::pair<Primitive, int> shredded_type(const arrow::DataType& type) {
  if (!arrow::is_decimal(type.id()) || type.id() == Id::DECIMAL256) return {primitive_of(type), 0};
  const auto& decimal = static_cast<const arrow::DecimalType&>(type);
  if (decimal.precision() <= 9) return {Primitive::kDecimal4, decimal.scale()};
  return {decimal.precision() <= 18 ? Primitive::kDecimal8 : Primitive::kDecimal16, decimal.scale()};
}

std::string encode_shredded(const arrow::Array& array, int64_t row) {
  switch (array.type_id()) {
    case Id::BOOL:
      return encode_primitive(static_cast<const arrow::BooleanArray&>(array).Value(row) ? Primitive::kTrue
                                                                                        : Primitive::kFalse);
    case Id::STRING:
      return encode_primitive(Primitive::kString, static_cast<const arrow::BinaryArray&>(array).GetView(row));
    case Id::BINARY:
      return encode_primitive(Primitive::kBinary, static_cast<const arrow::BinaryArray&>(array).GetView(row));
    case Id::DECIMAL128: return encode_decimal(array, row);
    default: break;
  }
  const Primitive type = primitive_of(*array.type());
  return encode_primitive(type, fixed_bytes(array, row));
}

namespace {

/// A group of `value` and `typed_value`, either of which may be absent.
class Shredded {
 public:
  explicit Shredded(ArrayPtr group)
      : group_(std::move(group)),
        value_(bytes_column(as_struct(*group_), "value")),
        typed_(as_struct(*group_).GetFieldByName("typed_value")) {
    if (typed_ && typed_->type_id() == Id::LIST)
      parts_.emplace_back(static_cast<const arrow::ListArray&>(*typed_).values());
    if (typed_ && typed_->type_id() == Id::STRUCT) {
      for (const ArrayPtr& member : as_struct(*typed_).fields()) parts_.emplace_back(member);
    }
  }

  /// Where a value must be, a missing one is the variant null.
  std::string rebuild_required(int64_t row, variant::Dictionary& dictionary) const {
    std::string value = rebuild(row, dictionary);
    return value.empty() ? encode_primitive(Primitive::kNull) : value;
  }

 private:
  /// Empty if the value is missing.
  std::string rebuild(int64_t row, variant::Dictionary& dictionary) const {
    if (group_->IsNull(row)) return {};
    const std::string_view untyped =
        value_ && value_->IsValid(row) ? value_->GetView(row) : std::string_view();
    if (!typed_ || typed_->IsNull(row)) return std::string(untyped);
    if (typed_->type_id() == Id::STRUCT) {
      std::vector<variant::Member> members;
      members.reserve(parts_.size());
      for (int index = 0; const Shredded& part : parts_) {
        members.push_back({typed_->type()->field(index++)->name(), part.rebuild(row, dictionary)});
      }
      return encode_object(members, untyped, dictionary);
    }
    if (!untyped.empty()) throw CorruptFileError("a shredded variant has both a typed and an untyped value");
    if (typed_->type_id() != Id::LIST) return encode_shredded(*typed_, row);
    const auto& list = static_cast<const arrow::ListArray&>(*typed_);
    std::vector<std::string> elements;
    for (int64_t item = list.value_offset(row); item < list.value_offset(row + 1); ++item) {
      elements.push_back(parts_[0].rebuild_required(item, dictionary));
    }
    return variant::encode_array(elements);
  }

  ArrayPtr group_;
  std::shared_ptr<arrow::BinaryArray> value_;
  ArrayPtr typed_;
  /// A list's element, or an object's members.
  std::vector<Shredded> parts_;
};

/// Under a null struct, a required variant is neither null nor filled in.
bool is_absent(const arrow::Array& stored, const arrow::BinaryArray& metadata, int64_t row) {
  return stored.IsNull(row) || metadata.IsNull(row) || metadata.value_length(row) == 0;
}

ArrayPtr unshred(const ArrayPtr& stored, const arrow::BinaryArray& metadata) {
  const Shredded shredded(stored);
  const auto builder = unwrap(arrow::MakeBuilder(to_arrow_type(types::variant())));
  variant::LastDictionary dictionaries;
  for (int64_t row = 0; row < stored->length(); ++row) {
    if (is_absent(*stored, metadata, row)) {
      check(builder->AppendNull());
      continue;
    }
    variant::Dictionary& dictionary = dictionaries.of(metadata.GetView(row));
    check(static_cast<arrow::StructBuilder&>(*builder).Append());
    const std::string value = shredded.rebuild_required(row, dictionary);
    variant::validate(value, dictionary);
    check(static_cast<arrow::BinaryBuilder*>(builder->child(1))->Append(value));
    check(static_cast<arrow::BinaryBuilder*>(builder->child(0))->Append(dictionary.encode()));
  }
  return unwrap(builder->Finish());
}

}  // namespace

ArrayPtr convert_variant(const ArrayPtr& stored) {
  const arrow::StructArray& group = as_struct(*stored);
  const auto metadata = bytes_column(group, "metadata");
  if (!metadata) throw CorruptFileError("a variant column has no metadata");
  const auto value = bytes_column(group, "value");
  const bool is_whole = value && !group.GetFieldByName("typed_value") && group.offset() == 0 &&
                        value->null_count() <= group.null_count();
  if (!is_whole) return unshred(stored, *metadata);
  variant::LastDictionary dictionaries;
  for (int64_t row = 0; row < group.length(); ++row) {
    if (is_absent(group, *metadata, row)) continue;
    variant::validate(value->GetView(row), dictionaries.of(metadata->GetView(row)));
  }
  return std::make_shared<arrow::StructArray>(to_arrow_type(types::variant()), group.length(),
                                              arrow::ArrayVector{metadata, value}, group.null_bitmap(),
                                              group.null_count());
}

}  // namespace bergy::data
