// Iceberg's types, fields and schemas.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/value.h"

namespace bergy {

enum class TypeKind : uint8_t {
  kUnknown,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kTimestampNs,
  kTimestampTzNs,
  kString,
  kUuid,
  kFixed,
  kBinary,
  kGeometry,
  kGeography,
  kVariant,
  kStruct,
  kList,
  kMap,
};

struct Field;

/// An Iceberg type. Immutable and cheap to copy; make one with the functions in `bergy::types`.
class Type {
 public:
  /// The type `unknown`.
  Type() = default;

  TypeKind kind() const { return kind_; }
  bool is_nested() const { return kind_ >= TypeKind::kStruct; }
  /// Neither nested nor `variant`.
  bool is_primitive() const { return kind_ < TypeKind::kVariant; }

  int precision() const { return size_; }  ///< Of a decimal.
  int scale() const { return scale_; }     ///< Of a decimal.
  int length() const { return size_; }     ///< Of a fixed.
  const std::string& crs() const;          ///< Of a geometry or geography.
  const std::string& algorithm() const;    ///< Of a geography.

  /// A struct's fields; a list's `element`; a map's `key` and `value`; otherwise none.
  const std::vector<Field>& fields() const;
  /// The same nested type over other fields.
  Type with_fields(std::vector<Field> fields) const;

  /// The specification's spelling, such as `decimal(12, 2)`; for nested types, `list<long>`.
  std::string to_string() const;

  bool operator==(const Type& other) const;

 private:
  friend struct TypeFactory;
  struct Details;

  TypeKind kind_ = TypeKind::kUnknown;
  int size_ = 0;
  int scale_ = 0;
  std::shared_ptr<const Details> details_;
};

/// A column, or a member of a nested type.
struct Field {
  /// Leave it 0 in the schema of a new table or column: ids are assigned then.
  int32_t id = 0;
  std::string name;
  Type type;
  bool required = false;
  std::string doc;
  /// What rows older than the field read as.
  Value initial_default;
  /// What a write that omits the field stores.
  Value write_default;

  bool operator==(const Field&) const = default;
};

struct Schema {
  std::vector<Field> fields;
  int32_t schema_id = 0;
  /// The fields that identify a row, for upserts.
  std::vector<int32_t> identifier_field_ids;

  /// The field with this id at any depth, or null. The pointer lasts as long as the schema.
  const Field* find(int32_t field_id) const;
  /// The field with a name such as `address.city`, or null. Letter case counts only to break a tie.
  const Field* find(std::string_view name) const;

  bool operator==(const Schema&) const = default;
};

/// Parameters out of range throw InvalidInputError.
namespace types {

Type unknown();
Type boolean();
Type int32();
Type int64();
Type float32();
Type float64();
Type decimal(int precision, int scale);
Type date();
Type time();
Type timestamp();
Type timestamptz();
Type timestamp_ns();
Type timestamptz_ns();
Type string();
Type uuid();
Type fixed(int length);
Type binary();
Type geometry(std::string crs = "OGC:CRS84");
Type geography(std::string crs = "OGC:CRS84", std::string algorithm = "spherical");
Type variant();
Type struct_of(std::vector<Field> fields);
Type list_of(Type element, bool element_required = false, int32_t element_id = 0);
Type map_of(Type key, Type value, bool value_required = false, int32_t key_id = 0, int32_t value_id = 0);

}  // namespace types
}  // namespace bergy
