// Makes, compares, prints and parses Iceberg's primitive and nested types.
#include "bergy/types.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/type_limits.h"

namespace bergy {

struct Type::Details {
  std::vector<Field> fields;
  std::string crs;
  std::string algorithm;
  int depth = 0;

  bool operator==(const Details&) const = default;
};

struct TypeFactory {
  static Type make(TypeKind kind, int size = 0, int scale = 0) {
    Type type;
    type.kind_ = kind;
    type.size_ = size;
    type.scale_ = scale;
    return type;
  }

  static Type make(TypeKind kind, Type::Details details) {
    for (const Field& field : details.fields)
      details.depth = std::max(details.depth, TypeFactory::details(field.type).depth + 1);
    if (details.depth > kMaxTypeDepth)
      throw InvalidInputError(formatted("a type may nest at most {} levels deep", kMaxTypeDepth));
    Type type = make(kind);
    type.details_ = std::make_shared<const Type::Details>(std::move(details));
    return type;
  }

  static const Type::Details& details(const Type& type) {
    static const Type::Details kNone;
    return type.details_ ? *type.details_ : kNone;
  }
};

namespace {

constexpr std::string_view kDefaultCrs = "OGC:CRS84";
constexpr std::string_view kDefaultAlgorithm = "spherical";

// In the order of TypeKind.
constexpr auto kNames = std::to_array<std::string_view>(
    {"unknown", "boolean",   "int",         "long",         "float",          "double", "decimal", "date",
     "time",    "timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns", "string", "uuid",    "fixed",
     "binary",  "geometry",  "geography",   "variant",      "struct",         "list",   "map"});

int size_parameter(std::string_view parameter, std::string_view type) {
  const std::optional<int64_t> number = parse_integer(trim(parameter));
  if (!number || *number != static_cast<int>(*number)) {
    throw UnsupportedError(formatted("unknown type '{}'", type));
  }
  return static_cast<int>(*number);
}

}  // namespace

const std::string& Type::crs() const { return TypeFactory::details(*this).crs; }
const std::string& Type::algorithm() const { return TypeFactory::details(*this).algorithm; }
const std::vector<Field>& Type::fields() const { return TypeFactory::details(*this).fields; }

Type Type::with_fields(std::vector<Field> fields) const {
  return is_nested() ? TypeFactory::make(kind_, {.fields = std::move(fields)}) : *this;
}

bool Type::operator==(const Type& other) const {
  return kind_ == other.kind_ && size_ == other.size_ && scale_ == other.scale_ &&
         (details_ == other.details_ || TypeFactory::details(*this) == TypeFactory::details(other));
}

std::string Type::to_string() const {
  std::string name(kNames[static_cast<size_t>(kind_)]);
  if (kind_ == TypeKind::kDecimal) return formatted("decimal({}, {})", size_, scale_);
  if (kind_ == TypeKind::kFixed) return formatted("fixed[{}]", size_);
  if (kind_ == TypeKind::kGeography && algorithm() != kDefaultAlgorithm) {
    return formatted("geography({}, {})", crs(), algorithm());
  }
  if (!crs().empty() && crs() != kDefaultCrs) return formatted("{}({})", name, crs());
  if (!is_nested()) return name;

  std::vector<std::string> members;
  for (const Field& field : fields()) {
    members.push_back((kind_ == TypeKind::kStruct ? field.name + ": " : "") + field.type.to_string());
  }
  return formatted("{}<{}>", name, join(members, ", "));
}

namespace types {

Type unknown() { return {}; }
Type boolean() { return TypeFactory::make(TypeKind::kBoolean); }
Type int32() { return TypeFactory::make(TypeKind::kInt); }
Type int64() { return TypeFactory::make(TypeKind::kLong); }
Type float32() { return TypeFactory::make(TypeKind::kFloat); }
Type float64() { return TypeFactory::make(TypeKind::kDouble); }
Type date() { return TypeFactory::make(TypeKind::kDate); }
Type time() { return TypeFactory::make(TypeKind::kTime); }
Type timestamp() { return TypeFactory::make(TypeKind::kTimestamp); }
Type timestamptz() { return TypeFactory::make(TypeKind::kTimestampTz); }
Type timestamp_ns() { return TypeFactory::make(TypeKind::kTimestampNs); }
Type timestamptz_ns() { return TypeFactory::make(TypeKind::kTimestampTzNs); }
Type string() { return TypeFactory::make(TypeKind::kString); }
Type uuid() { return TypeFactory::make(TypeKind::kUuid); }
Type binary() { return TypeFactory::make(TypeKind::kBinary); }
Type variant() { return TypeFactory::make(TypeKind::kVariant); }

Type decimal(int precision, int scale) {
  if (precision < 1 || precision > 38 || scale < 0 || scale > precision) {
    throw InvalidInputError(formatted(
        "decimal({}, {}) is not a type: the precision must be 1 to 38, and the scale 0 to the precision",
        precision, scale));
  }
  return TypeFactory::make(TypeKind::kDecimal, precision, scale);
}

Type fixed(int length) {
  if (length < 1) throw InvalidInputError(formatted("fixed[{}] is not a type: it has no bytes", length));
  if (length > kMaxFixedLength) {
    throw InvalidInputError(formatted("fixed[{}] is too long: it may have at most {} bytes; use binary",
                                      length, kMaxFixedLength));
  }
  return TypeFactory::make(TypeKind::kFixed, length);
}

Type geometry(std::string crs) {
  if (crs.empty()) crs = kDefaultCrs;
  return TypeFactory::make(TypeKind::kGeometry, {.crs = std::move(crs)});
}

Type geography(std::string crs, std::string algorithm) {
  if (crs.empty()) crs = kDefaultCrs;
  algorithm = to_lower(algorithm);
  for (const std::string_view known : {"spherical", "vincenty", "thomas", "andoyer", "karney"}) {
    if (algorithm == known) {
      return TypeFactory::make(TypeKind::kGeography,
                               {.crs = std::move(crs), .algorithm = std::move(algorithm)});
    }
  }
  throw InvalidInputError(formatted(
      "'{}' is not an edge algorithm: use spherical, vincenty, thomas, andoyer or karney", algorithm));
}

Type struct_of(std::vector<Field> fields) {
  return TypeFactory::make(TypeKind::kStruct, {.fields = std::move(fields)});
}

Type list_of(Type element, bool element_required, int32_t element_id) {
  return TypeFactory::make(TypeKind::kList,
                           {.fields = {{element_id, "element", std::move(element), element_required}}});
}

Type map_of(Type key, Type value, bool value_required, int32_t key_id, int32_t value_id) {
  return TypeFactory::make(TypeKind::kMap,
                           {.fields = {{key_id, "key", std::move(key), true},
                                       {value_id, "value", std::move(value), value_required}}});
}

}  // namespace types

Type parse_type(std::string_view text) {
  text = trim(text);
  const size_t open = text.find_first_of("([");
  const std::string name = to_lower(trim(text.substr(0, open)));
  const bool has_parameters = open != std::string_view::npos && (text.ends_with(')') || text.ends_with(']'));
  const std::string_view parameters = has_parameters ? text.substr(open + 1, text.size() - open - 2) : "";
  const size_t comma = parameters.rfind(',');
  const bool has_two = comma != std::string_view::npos;
  const std::string_view first = trim(parameters.substr(0, comma));
  const std::string_view second = has_two ? trim(parameters.substr(comma + 1)) : "";

  if (name == "decimal") return types::decimal(size_parameter(first, text), size_parameter(second, text));
  if (name == "fixed") return types::fixed(size_parameter(parameters, text));
  if (name == "geometry") return types::geometry(std::string(trim(parameters)));
  if (name == "geography") {
    return types::geography(std::string(first), std::string(has_two ? second : kDefaultAlgorithm));
  }
  for (size_t kind = 0; kind <= static_cast<size_t>(TypeKind::kVariant); ++kind) {
    if (equals_ignoring_case(text, kNames[kind])) return TypeFactory::make(static_cast<TypeKind>(kind));
  }
  throw UnsupportedError(formatted("unknown type '{}'", text));
}

}  // namespace bergy
