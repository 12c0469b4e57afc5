// Decodes single Avro values whose schema is kept apart from them, as in a schema registry.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy {

/// A part of a writer's schema.
struct AvroType {
  enum class Kind : uint8_t { kPrimitive, kRecord, kArray, kMap, kUnion };

  Kind kind = Kind::kPrimitive;
  /// Of a record's field.
  std::string name;
  /// What a primitive is read as. Null is `unknown`; an enum, and a decimal that is too wide, are strings.
  Type primitive;
  /// Avro's own, or else Kafka Connect's, such as `io.debezium.time.Date` or `int16`.
  std::string logical_type;
  /// A record's fields; an array's element; a map's key and value; a union's branches.
  std::vector<AvroType> parts;
};

/// Any number of threads may use it at once. Faults in schemas and in values are a CorruptFileError.
class AvroSchema {
 public:
  /// The last text is the schema. It may name the types that those before it define.
  explicit AvroSchema(std::span<const std::string> texts);

  const AvroType& root() const { return root_; }

  /// All the bytes must be one value. A record is the list of its fields, a map that of its keys and values
  /// in turn, and a union that of its branch's number and its value.
  Value decode(std::string_view bytes) const;

 private:
  struct Written;

  std::shared_ptr<const Written> written_;
  AvroType root_;
};

}  // namespace bergy
