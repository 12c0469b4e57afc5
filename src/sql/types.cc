#include "sql/types.h"

#include <duckdb/common/types/geometry_crs.hpp>

#include <map>

#include "base/formatted.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/error.h"

namespace bergy::sql {
namespace {

using duckdb::LogicalType;
using duckdb::LogicalTypeId;

constexpr const char* kZonedNanosName = "TIMESTAMPTZ_NS";

/// The name of the type for each algorithm.
constexpr auto kGeographies =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"GEOGRAPHY", "spherical"},
                                                                  {"GEOGRAPHY_VINCENTY", "vincenty"},
                                                                  {"GEOGRAPHY_THOMAS", "thomas"},
                                                                  {"GEOGRAPHY_ANDOYER", "andoyer"},
                                                                  {"GEOGRAPHY_KARNEY", "karney"}});

LogicalType geography_type(std::string_view algorithm) {
  // DuckDB looks for a CRS in every GEOMETRY that has a name.
  LogicalType type = LogicalType::GEOMETRY(duckdb::CoordinateReferenceSystem());
  for (const auto& [name, known] : kGeographies) {
    if (known == algorithm) type.SetAlias(std::string(name));
  }
  return type;
}

Type spatial_type(const LogicalType& type) {
  for (const auto& [name, algorithm] : kGeographies) {
    if (type.GetAlias() == name) return types::geography("", std::string(algorithm));
  }
  return types::geometry(duckdb::GeoType::HasCRS(type) ? duckdb::GeoType::GetCRS(type).GetIdentifier() : "");
}

duckdb::Value renamed(duckdb::Value value, const LogicalType& type) {
  value.Reinterpret(type);
  return value;
}

/// DuckDB flips a UUID's top bit, so that signed order is the order of its bytes.
constexpr uint64_t kUuidFlip = uint64_t{1} << 63;

duckdb::Value uuid_value(const std::string& bytes) {
  if (bytes.size() != 16) throw InvalidInputError(formatted("a uuid has 16 bytes, not {}", bytes.size()));
  std::array<uint64_t, 2> halves{};
  for (size_t i = 0; i < bytes.size(); ++i)
    halves[i / 8] = (halves[i / 8] << 8) | static_cast<uint8_t>(bytes[i]);
  return duckdb::Value::UUID(duckdb::hugeint_t(static_cast<int64_t>(halves[0] ^ kUuidFlip), halves[1]));
}

duckdb::Value decimal_value(Int128 unscaled, const Type& type) {
  const auto precision = static_cast<uint8_t>(type.precision());
  const auto scale = static_cast<uint8_t>(type.scale());
  if (precision <= 18) return duckdb::Value::DECIMAL(static_cast<int64_t>(unscaled), precision, scale);
  const duckdb::hugeint_t wide(static_cast<int64_t>(unscaled >> 64), static_cast<uint64_t>(unscaled));
  return duckdb::Value::DECIMAL(wide, precision, scale);
}

duckdb::Value nested_value(const Value::List& items, const Type& type) {
  const std::vector<Field>& fields = type.fields();
  duckdb::vector<duckdb::Value> values;
  if (type.kind() == TypeKind::kList) {
    for (const Value& item : items) values.push_back(to_duckdb(item, fields[0].type));
    return duckdb::Value::LIST(to_duckdb(fields[0].type), std::move(values));
  }
  if (type.kind() == TypeKind::kMap) {
    duckdb::vector<duckdb::Value> keys;
    for (const Value& entry : items) {
      keys.push_back(to_duckdb(entry.as_list()[0], fields[0].type));
      values.push_back(to_duckdb(entry.as_list()[1], fields[1].type));
    }
    return duckdb::Value::MAP(to_duckdb(fields[0].type), to_duckdb(fields[1].type), std::move(keys),
                              std::move(values));
  }
  for (const Field& field : fields) {
    const auto member = std::ranges::find(items, int64_t{field.id},
                                          [](const Value& pair) { return pair.as_list()[0].as_integer(); });
    values.push_back(
        to_duckdb(member == items.end() ? field.initial_default : member->as_list()[1], field.type));
  }
  return duckdb::Value::STRUCT(to_duckdb(type), std::move(values));
}

Value nested_value(const duckdb::Value& value, const Type& type) {
  const std::vector<Field>& fields = type.fields();
  Value::List items;
  if (type.kind() == TypeKind::kStruct) {
    const auto& members = duckdb::StructValue::GetChildren(value);
    for (size_t i = 0; i < fields.size(); ++i) {
      items.emplace_back(Value::List{Value(fields[i].id), from_duckdb(members[i], fields[i].type)});
    }
  } else if (type.kind() == TypeKind::kList) {
    for (const duckdb::Value& item : duckdb::ListValue::GetChildren(value)) {
      items.push_back(from_duckdb(item, fields[0].type));
    }
  } else {
    for (const duckdb::Value& entry : duckdb::MapValue::GetChildren(value)) {
      const auto& pair = duckdb::StructValue::GetChildren(entry);
      items.emplace_back(
          Value::List{from_duckdb(pair[0], fields[0].type), from_duckdb(pair[1], fields[1].type)});
    }
  }
  return Value(std::move(items));
}

Type struct_type(const LogicalType& type) {
  std::vector<Field> fields;
  for (const auto& [name, member] : duckdb::StructType::GetChildTypes(type)) {
    fields.push_back(
        {.name = name.empty() ? formatted("col{}", fields.size() + 1) : name, .type = from_duckdb(member)});
  }
  return types::struct_of(std::move(fields));
}

}  // namespace

LogicalType zoned_nanos_type() {
  LogicalType type = LogicalType::TIMESTAMP_NS;
  type.SetAlias(kZonedNanosName);
  return type;
}

bool is_zoned_nanos(const LogicalType& type) {
  return type.id() == LogicalTypeId::TIMESTAMP_NS && type.GetAlias() == kZonedNanosName;
}

std::vector<LogicalType> geography_types() {
  std::vector<LogicalType> all;
  all.reserve(kGeographies.size());
  for (const auto& [name, algorithm] : kGeographies) all.push_back(geography_type(algorithm));
  return all;
}

bool is_geography(const LogicalType& type) {
  return type.id() == LogicalTypeId::GEOMETRY && spatial_type(type).kind() == TypeKind::kGeography;
}

LogicalType to_duckdb(const Type& type) {
  switch (type.kind()) {
    case TypeKind::kUnknown: return LogicalType::SQLNULL;
    case TypeKind::kBoolean: return LogicalType::BOOLEAN;
    case TypeKind::kInt: return LogicalType::INTEGER;
    case TypeKind::kLong: return LogicalType::BIGINT;
    case TypeKind::kFloat: return LogicalType::FLOAT;
    case TypeKind::kDouble: return LogicalType::DOUBLE;
    case TypeKind::kDecimal:
      return LogicalType::DECIMAL(static_cast<uint8_t>(type.precision()), static_cast<uint8_t>(type.scale()));
    case TypeKind::kDate: return LogicalType::DATE;
    case TypeKind::kTime: return LogicalType::TIME;
    case TypeKind::kTimestamp: return LogicalType::TIMESTAMP;
    case TypeKind::kTimestampTz: return LogicalType::TIMESTAMP_TZ;
    case TypeKind::kTimestampNs: return LogicalType::TIMESTAMP_NS;
    case TypeKind::kTimestampTzNs: return zoned_nanos_type();
    case TypeKind::kString: return LogicalType::VARCHAR;
    case TypeKind::kUuid: return LogicalType::UUID;
    case TypeKind::kFixed:
    case TypeKind::kBinary: return LogicalType::BLOB;
    case TypeKind::kGeometry: return LogicalType::GEOMETRY();
    case TypeKind::kGeography: return geography_type(type.algorithm());
    case TypeKind::kVariant: return LogicalType::VARIANT();
    case TypeKind::kList: return LogicalType::LIST(to_duckdb(type.fields()[0].type));
    case TypeKind::kMap:
      return LogicalType::MAP(to_duckdb(type.fields()[0].type), to_duckdb(type.fields()[1].type));
    case TypeKind::kStruct: break;
  }
  duckdb::child_list_t<LogicalType> members;
  for (const Field& field : type.fields()) members.emplace_back(field.name, to_duckdb(field.type));
  // DuckDB has no struct without members, which is what dropping the last one leaves.
  return members.empty() ? LogicalType(LogicalType::SQLNULL) : LogicalType::STRUCT(std::move(members));
}

duckdb::Value to_duckdb(const Value& value, const Type& type) {
  if (value.is_null()) return duckdb::Value(to_duckdb(type));
  switch (type.kind()) {
    case TypeKind::kBoolean: return duckdb::Value::BOOLEAN(value.as_bool());
    case TypeKind::kInt: return duckdb::Value::INTEGER(static_cast<int32_t>(value.as_integer()));
    case TypeKind::kLong: return duckdb::Value::BIGINT(value.as_integer());
    case TypeKind::kFloat: return duckdb::Value::FLOAT(static_cast<float>(value.as_double()));
    case TypeKind::kDouble: return duckdb::Value::DOUBLE(value.as_double());
    case TypeKind::kDecimal: return decimal_value(value.as_decimal().unscaled, type);
    case TypeKind::kDate:
      return duckdb::Value::DATE(duckdb::date_t(static_cast<int32_t>(value.as_integer())));
    case TypeKind::kTime: return duckdb::Value::TIME(duckdb::dtime_t(value.as_integer()));
    case TypeKind::kTimestamp: return duckdb::Value::TIMESTAMP(duckdb::timestamp_t(value.as_integer()));
    case TypeKind::kTimestampTz:
      return duckdb::Value::TIMESTAMPTZ(duckdb::timestamp_tz_t(value.as_integer()));
    case TypeKind::kTimestampNs:
    case TypeKind::kTimestampTzNs:
      return renamed(duckdb::Value::TIMESTAMPNS(duckdb::timestamp_ns_t(value.as_integer())), to_duckdb(type));
    case TypeKind::kString: return {value.as_bytes()};
    case TypeKind::kUuid: return uuid_value(value.as_bytes());
    case TypeKind::kFixed:
    case TypeKind::kBinary: return duckdb::Value::BLOB_RAW(value.as_bytes());
    case TypeKind::kGeometry:
    case TypeKind::kGeography:
      return renamed(duckdb::Value::GEOMETRY(duckdb::const_data_ptr_cast(value.as_bytes().data()),
                                             value.as_bytes().size()),
                     to_duckdb(type));
    case TypeKind::kStruct:
    case TypeKind::kList:
    case TypeKind::kMap: return type.fields().empty() ? duckdb::Value() : nested_value(value.as_list(), type);
    default: throw UnsupportedError(formatted("a constant of type {} must be NULL", type.to_string()));
  }
}

Type from_duckdb(const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::SQLNULL: return types::unknown();
    case LogicalTypeId::BOOLEAN: return types::boolean();
    case LogicalTypeId::TINYINT:
    case LogicalTypeId::UTINYINT:
    case LogicalTypeId::SMALLINT:
    case LogicalTypeId::USMALLINT:
    case LogicalTypeId::INTEGER: return types::int32();
    case LogicalTypeId::UINTEGER:
    case LogicalTypeId::BIGINT: return types::int64();
    case LogicalTypeId::UBIGINT: return types::decimal(20, 0);
    case LogicalTypeId::HUGEINT:
    case LogicalTypeId::UHUGEINT: return types::decimal(38, 0);
    case LogicalTypeId::FLOAT: return types::float32();
    case LogicalTypeId::DOUBLE: return types::float64();
    case LogicalTypeId::DECIMAL:
      return types::decimal(duckdb::DecimalType::GetWidth(type), duckdb::DecimalType::GetScale(type));
    case LogicalTypeId::DATE: return types::date();
    case LogicalTypeId::TIME: return types::time();
    case LogicalTypeId::TIMESTAMP_SEC:
    case LogicalTypeId::TIMESTAMP_MS:
    case LogicalTypeId::TIMESTAMP: return types::timestamp();
    case LogicalTypeId::TIMESTAMP_TZ: return types::timestamptz();
    case LogicalTypeId::TIMESTAMP_NS:
      return is_zoned_nanos(type) ? types::timestamptz_ns() : types::timestamp_ns();
    case LogicalTypeId::VARCHAR:
    case LogicalTypeId::ENUM: return types::string();
    case LogicalTypeId::UUID: return types::uuid();
    case LogicalTypeId::BLOB: return types::binary();
    case LogicalTypeId::GEOMETRY: return spatial_type(type);
    case LogicalTypeId::VARIANT: return types::variant();
    case LogicalTypeId::LIST: return types::list_of(from_duckdb(duckdb::ListType::GetChildType(type)));
    case LogicalTypeId::ARRAY: return types::list_of(from_duckdb(duckdb::ArrayType::GetChildType(type)));
    case LogicalTypeId::MAP:
      return types::map_of(from_duckdb(duckdb::MapType::KeyType(type)),
                           from_duckdb(duckdb::MapType::ValueType(type)));
    case LogicalTypeId::STRUCT: return struct_type(type);
    default:
      throw UnsupportedError(formatted("Iceberg has no type for {}; cast it to another", type.ToString()));
  }
}

Value from_duckdb(const duckdb::Value& value, const Type& type) {
  if (value.IsNull()) return {};
  switch (type.kind()) {
    case TypeKind::kBoolean: return value.GetValue<bool>();
    case TypeKind::kFloat: return static_cast<double>(value.GetValue<float>());
    case TypeKind::kDouble: return value.GetValue<double>();
    case TypeKind::kDecimal: {
      const duckdb::hugeint_t unscaled = duckdb::IntegralValue::Get(value);
      return Decimal{(Int128{unscaled.upper} << 64) | unscaled.lower, type.scale()};
    }
    case TypeKind::kUuid:
      return std::string(uuid_bytes(value.GetValueUnsafe<duckdb::hugeint_t>()).data(), 16);
    case TypeKind::kFixed:
      if (const size_t size = duckdb::StringValue::Get(value).size();
          std::cmp_not_equal(size, type.length())) {
        throw InvalidInputError(formatted("the value has {} bytes, not {}", size, type.length()));
      }
      [[fallthrough]];
    case TypeKind::kString:
    case TypeKind::kBinary:
    case TypeKind::kGeometry:
    case TypeKind::kGeography: return duckdb::StringValue::Get(value);
    case TypeKind::kStruct:
    case TypeKind::kList:
    case TypeKind::kMap: return nested_value(value, type);
    case TypeKind::kUnknown:
    case TypeKind::kVariant:
      throw UnsupportedError(formatted("a constant of type {} must be NULL", type.to_string()));
    default: {
      const auto number = static_cast<int64_t>(duckdb::IntegralValue::Get(value).lower);
      require_in_range(number, type.kind());
      return number;
    }
  }
}

void require_in_range(int64_t value, TypeKind kind) {
  if (kind == TypeKind::kInt || kind == TypeKind::kLong) return;
  if (kind == TypeKind::kTime && value >= kMicrosPerDay) {
    throw InvalidInputError("the last time of day is 23:59:59.999999");
  }
  const int64_t infinity = kind == TypeKind::kDate ? INT32_MAX : INT64_MAX;
  if (value == infinity || value == -infinity)
    throw InvalidInputError("Iceberg has no infinite dates or times");
}

std::array<char, 16> uuid_bytes(duckdb::hugeint_t uuid) {
  const std::array<uint64_t, 2> halves{static_cast<uint64_t>(uuid.upper) ^ kUuidFlip, uuid.lower};
  std::array<char, 16> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>(halves[i / 8] >> (56 - (8 * (i % 8))));
  return bytes;
}

void require_distinct_names(const std::vector<Field>& fields, const std::string& table_name) {
  std::map<std::string, std::string> seen;
  for (const Field& field : fields) {
    const auto [earlier, is_new] = seen.emplace(to_lower(field.name), field.name);
    if (!is_new) {
      throw UnsupportedError(formatted("{} has the columns {} and {}, which SQL cannot tell apart",
                                       table_name, earlier->second, field.name));
    }
    require_distinct_names(field.type.fields(), table_name);
  }
}

}  // namespace bergy::sql
