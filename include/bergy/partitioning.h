// Transforms, partition specs and sort orders.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bergy {

enum class TransformKind : uint8_t {
  kIdentity,
  kBucket,
  kTruncate,
  kYear,
  kMonth,
  kDay,
  kHour,
  kVoid,
  /// One that a newer writer used. Tables that have it can be read, but not written to.
  kUnknown,
};

/// A function from a column's values to partition or sort values.
struct Transform {
  TransformKind kind = TransformKind::kIdentity;
  /// The number of buckets, or the width to truncate to.
  int32_t parameter = 0;
  std::string unknown_name;

  /// From the specification's spelling, such as `hour` or `bucket[16]`, in any letter case.
  static Transform parse(std::string_view text);
  std::string to_string() const;

  bool operator==(const Transform&) const = default;
};

struct PartitionField {
  int32_t source_id = 0;
  int32_t field_id = 0;
  std::string name;
  Transform transform;
  /// The second and later arguments of an unknown transform that takes several.
  std::vector<int32_t> other_source_ids;

  bool operator==(const PartitionField&) const = default;
};

struct PartitionSpec {
  int32_t spec_id = 0;
  std::vector<PartitionField> fields;

  /// True if it has no field, or only `void` ones.
  bool is_unpartitioned() const;

  bool operator==(const PartitionSpec&) const = default;
};

struct SortField {
  int32_t source_id = 0;
  Transform transform;
  bool descending = false;
  bool nulls_first = true;
  std::vector<int32_t> other_source_ids;

  bool operator==(const SortField&) const = default;
};

struct SortOrder {
  /// 0 is the order without fields.
  int32_t order_id = 0;
  std::vector<SortField> fields;

  bool operator==(const SortOrder&) const = default;
};

/// A partition field as users ask for it, by column name.
struct PartitionTerm {
  std::string column;
  Transform transform;
  /// Empty for the usual name, such as `placed_at_hour`.
  std::string name;

  /// From `region`, `hour(placed_at)`, `days(ts)` or `bucket(16, id)`. Throws InvalidInputError.
  static PartitionTerm parse(std::string_view text);
};

/// A sort field as users ask for it, by column name.
struct SortTerm {
  std::string column;
  Transform transform;
  bool descending = false;
  bool nulls_first = true;
};

}  // namespace bergy
