// Maps PostgreSQL's types to Iceberg's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bergy/types.h"
#include "sync/postgres/protocol/wire.h"

namespace bergy::syncing::postgres {

inline constexpr Oid kTextOid = 25;
inline constexpr Oid kVarcharOid = 1043;

/// How a value's binary form is read.
enum class Codec : uint8_t {
  kBoolean,
  kInt16,
  kInt32,
  kInt64,
  kUnsigned32,
  kFloat,
  kDouble,
  kDecimal,
  /// A `numeric` that no decimal holds, stored as its digits.
  kNumericText,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kInterval,
  kText,
  kJsonb,
  kEnum,
  kUuid,
  kBytes,
  /// Any other type, stored as the text that the server prints for it.
  kPrinted,
};

struct ColumnType {
  /// Of an array, that of its elements.
  Codec codec = Codec::kPrinted;
  bool is_array = false;
  /// Of kDecimal.
  int precision = 0;
  int scale = 0;
  /// Of kEnum, sorted.
  std::vector<std::string> labels;
  /// The type below any domains.
  Oid base = 0;
  /// The server cannot send an array or a composite of a type that has no binary form.
  bool can_be_sent = true;

  Type iceberg_type() const;
  bool operator==(const ColumnType&) const = default;
};

/// What `pg_type` and its neighbours say of a type.
struct TypeFacts {
  bool has_binary_form = true;
  /// Of a domain.
  Oid base = 0;
  int32_t base_modifier = -1;
  /// Of an array.
  Oid element = 0;
  /// The types inside a composite or a range.
  std::vector<Oid> members;
  bool is_enum = false;
  std::vector<std::string> labels;
  /// One for each label of an enum, or one for a composite's members. If one goes, stored values read anew.
  std::vector<std::string> marks;
};

/// Has each type that its types name.
using KnownTypes = std::map<Oid, TypeFacts>;

ColumnType column_type(const KnownTypes& types, Oid oid, int32_t modifier);
/// Those of the type and of all inside it, sorted.
std::vector<std::string> type_marks(const KnownTypes& types, Oid oid);

}  // namespace bergy::syncing::postgres
