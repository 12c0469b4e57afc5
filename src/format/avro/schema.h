// Parses a writer's Avro schema into a tree, and spells Iceberg's fields as an Avro schema.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/types.h"

namespace bergy::avro {

enum class Kind : uint8_t {
  kNull,
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kBytes,
  kString,
  kFixed,
  kEnum,
  kRecord,
  kArray,
  kMap,
  kUnion,
};

/// A writer's schema, with references to named types expanded.
struct Node {
  Kind kind = Kind::kNull;
  /// A record field's name, from `iceberg-field-name` if it has that; `element`, `key` or `value` for the
  /// children of arrays and maps.
  std::string name;
  /// From `field-id`, `element-id`, `key-id` or `value-id`. The branches of a union have neither.
  std::optional<int32_t> field_id;
  std::string logical_type;
  int size = 0;  // Of a fixed.
  int precision = 0;
  int scale = 0;
  bool adjust_to_utc = false;
  std::vector<std::string> symbols;
  /// A record's fields; an array's element; a map's key and value; a union's branches.
  std::vector<Node> children;
  /// Of the root: how many of the schema's types take no bytes, apart from the null branches of unions.
  size_t empty_types = 0;

  /// The one branch of a union that is not null; otherwise this node.
  const Node& without_null() const;
};

/// Throws CorruptFileError, also for a schema that is recursive, too deep or too large.
Node parse_schema(std::string_view json);

/// The Avro schema of a record with these fields, by Appendix A of the specification. An optional field is
/// the union [null, type]. A map with string keys is an Avro map, and any other an array of pairs.
/// A field of type `unknown` has the type null, and so takes no bytes.
std::string schema_json(const std::vector<Field>& fields, std::string_view record_name);

/// The name with what Avro forbids escaped as Java does: `order date` gives `order_x20date`.
std::string escape_name(std::string_view name);

}  // namespace bergy::avro
