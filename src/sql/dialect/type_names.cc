#include "sql/dialect/type_names.h"

#include <algorithm>
#include <array>
#include <climits>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/type_limits.h"

namespace bergy::sql {
namespace {

struct SimpleType {
  std::string_view spellings;
  Type (*make)();
};

constexpr std::array kSimpleTypes = std::to_array<SimpleType>({
    {"boolean bool", types::boolean},
    {"int integer int4 smallint short int2 tinyint byte int1", types::int32},
    {"bigint long int8", types::int64},
    {"float real float4", types::float32},
    {"double float8", types::float64},
    {"date", types::date},
    {"time", types::time},
    {"timestamp timestamp_ntz datetime", types::timestamp},
    {"timestamptz timestamp_ltz", types::timestamptz},
    {"timestamp_ns", types::timestamp_ns},
    {"timestamptz_ns", types::timestamptz_ns},
    {"string text varchar char character", types::string},
    {"uuid", types::uuid},
    {"binary blob bytea varbinary", types::binary},
    {"variant", types::variant},
    {"unknown void", types::unknown},
});

Type read_type(Cursor& cursor, int depth);

int read_size(Cursor& cursor) {
  const int64_t size = cursor.expect_integer();
  if (size < 0 || size > INT_MAX) throw InvalidInputError(formatted("{} is out of range for a type", size));
  return static_cast<int>(size);
}

/// Takes `<` or `(`, and returns the bracket that closes it.
std::string_view open_bracket(Cursor& cursor) {
  if (cursor.accept("(")) return ")";
  cursor.expect("<");
  return ">";
}

Type read_struct(Cursor& cursor, int depth) {
  const std::string_view close = open_bracket(cursor);
  std::vector<Field> fields;
  while (fields.empty() || cursor.accept(",")) {
    Field& field = fields.emplace_back();
    field.name = cursor.expect_identifier();
    cursor.accept(":");
    field.type = read_type(cursor, depth);
    field.required = cursor.accept("NOT NULL");
    if (cursor.accept("COMMENT")) field.doc = cursor.expect_string();
  }
  cursor.expect(close);
  return types::struct_of(std::move(fields));
}

Type read_collection(Cursor& cursor, bool is_map, int depth) {
  const std::string_view close = open_bracket(cursor);
  Type key;
  if (is_map) {
    key = read_type(cursor, depth);
    cursor.expect(",");
  }
  Type value = read_type(cursor, depth);
  const bool required = cursor.accept("NOT NULL");
  cursor.expect(close);
  return is_map ? types::map_of(std::move(key), std::move(value), required)
                : types::list_of(std::move(value), required);
}

Type read_decimal(Cursor& cursor) {
  if (!cursor.accept("(")) return types::decimal(10, 0);
  const int precision = read_size(cursor);
  const int scale = cursor.accept(",") ? read_size(cursor) : 0;
  cursor.expect(")");
  return types::decimal(precision, scale);
}

/// A coordinate system is text, or Spark's number for it.
Type read_spatial(Cursor& cursor, bool is_geography) {
  if (!cursor.accept("(")) return is_geography ? types::geography() : types::geometry();
  std::string crs;
  if (cursor.peek().kind == TokenKind::kNumber) {
    const int srid = read_size(cursor);
    crs = srid == 4326 ? "OGC:CRS84" : formatted("srid:{}", srid);
  } else {
    crs = cursor.expect_string();
  }
  const std::string algorithm = is_geography && cursor.accept(",") ? cursor.next().value() : "spherical";
  cursor.expect(")");
  return is_geography ? types::geography(crs, to_lower(algorithm)) : types::geometry(crs);
}

/// `DOUBLE PRECISION`, `VARCHAR(20)`, `TIMESTAMP(9) WITH TIME ZONE` and the like.
Type read_modifiers(Cursor& cursor, Type type) {
  const TypeKind kind = type.kind();
  if (kind == TypeKind::kDouble) cursor.accept("PRECISION");
  if (kind == TypeKind::kString) cursor.accept("VARYING");
  const bool is_timestamp = kind == TypeKind::kTimestamp || kind == TypeKind::kTimestampTz;
  int digits = 6;
  if ((is_timestamp || kind == TypeKind::kString) && cursor.accept("(")) {
    digits = read_size(cursor);
    cursor.expect(")");
  }
  cursor.accept("WITHOUT TIME ZONE");
  if (!is_timestamp) return type;
  const bool zoned = cursor.accept("WITH TIME ZONE") || cursor.accept("WITH LOCAL TIME ZONE") ||
                     kind == TypeKind::kTimestampTz;
  if (digits > 6) return zoned ? types::timestamptz_ns() : types::timestamp_ns();
  return zoned ? types::timestamptz() : types::timestamp();
}

Type read_base_type(Cursor& cursor, int depth) {
  if (cursor.accept_any("struct row")) return read_struct(cursor, depth);
  if (cursor.accept_any("array list")) return read_collection(cursor, false, depth);
  if (cursor.accept("map")) return read_collection(cursor, true, depth);
  if (cursor.accept_any("decimal dec numeric")) return read_decimal(cursor);
  if (cursor.accept("geometry")) return read_spatial(cursor, false);
  if (cursor.accept("geography")) return read_spatial(cursor, true);
  if (cursor.accept("fixed")) {
    if (!cursor.accept_any("( [")) cursor.fail("a length, as in fixed(16)");
    const int length = read_size(cursor);
    if (!cursor.accept_any(") ]")) cursor.fail("\")\"");
    return types::fixed(length);
  }
  if (cursor.peek().dialect == Dialect::kSpark && !cursor.peek(1).is("WITHOUT") && cursor.accept("timestamp"))
    return read_modifiers(cursor, types::timestamptz());
  for (const SimpleType& simple : kSimpleTypes) {
    if (cursor.accept_any(simple.spellings)) return read_modifiers(cursor, simple.make());
  }
  if (cursor.peek().kind != TokenKind::kWord) cursor.fail("a type");
  throw InvalidInputError(formatted(
      "Iceberg has no type {}. Its types are boolean, int, bigint, float, double, decimal(p, s), date, time, "
      "timestamp, timestamptz, string, uuid, fixed(n), binary, struct<...>, array<...> and map<...>; format "
      "version 3 adds timestamp_ns, timestamptz_ns, variant, geometry, geography and unknown",
      cursor.peek().text));
}

Type read_type(Cursor& cursor, int depth) {
  if (depth > kMaxTypeDepth)
    throw InvalidInputError(formatted("a type may nest at most {} levels deep", kMaxTypeDepth));
  Type type = read_base_type(cursor, depth + 1);
  while (cursor.accept("[ ]")) type = types::list_of(std::move(type));
  return type;
}

std::string member_name(const Field& field, Dialect dialect) {
  return type_name(field.type, dialect) + (field.required ? " NOT NULL" : "");
}

}  // namespace

Type read_type(Cursor& cursor) { return read_type(cursor, 0); }

std::string type_name(const Type& type, Dialect dialect) {
  switch (type.kind()) {
    case TypeKind::kTimestamp: return dialect == Dialect::kSpark ? "timestamp_ntz" : "timestamp";
    case TypeKind::kTimestampTz: return dialect == Dialect::kSpark ? "timestamp" : "timestamptz";
    case TypeKind::kLong: return "bigint";
    case TypeKind::kDecimal: return formatted("decimal({},{})", type.precision(), type.scale());
    case TypeKind::kFixed: return formatted("fixed({})", type.length());
    case TypeKind::kGeometry:
      return type == types::geometry() ? "geometry" : formatted("geometry({})", quote_string(type.crs()));
    case TypeKind::kGeography:
      if (type == types::geography()) return "geography";
      return formatted("geography({}, {})", quote_string(type.crs()), type.algorithm());
    case TypeKind::kList: return formatted("array<{}>", member_name(type.fields()[0], dialect));
    case TypeKind::kMap:
      return formatted("map<{},{}>", type_name(type.fields()[0].type, dialect),
                       member_name(type.fields()[1], dialect));
    case TypeKind::kStruct: {
      std::vector<std::string> members;
      for (const Field& field : type.fields()) {
        members.push_back(formatted("{}:{}{}", display_name(field.name), member_name(field, dialect),
                                    field.doc.empty() ? "" : " COMMENT " + quote_string(field.doc)));
      }
      return formatted("struct<{}>", join(members, ","));
    }
    default: return type.to_string();
  }
}

std::string duckdb_type_name(const Type& type) {
  switch (type.kind()) {
    case TypeKind::kUnknown: return "\"NULL\"";
    case TypeKind::kFixed: return "blob";
    case TypeKind::kGeometry: return "geometry";
    case TypeKind::kGeography:
      return type.algorithm() == types::geography().algorithm() ? "geography"
                                                                : "geography_" + type.algorithm();
    case TypeKind::kList: return duckdb_type_name(type.fields()[0].type) + "[]";
    case TypeKind::kMap:
      return formatted("map({}, {})", duckdb_type_name(type.fields()[0].type),
                       duckdb_type_name(type.fields()[1].type));
    case TypeKind::kStruct: {
      std::vector<std::string> members;
      for (const Field& field : type.fields()) {
        members.push_back(quote_name(field.name) + " " + duckdb_type_name(field.type));
      }
      return formatted("struct({})", join(members, ", "));
    }
    default: return type_name(type);
  }
}

}  // namespace bergy::sql
