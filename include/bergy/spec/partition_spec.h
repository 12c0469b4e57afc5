// Binds and checks partition and sort fields, and spells partitions as text and folder paths.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bergy/partitioning.h"
#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy {

inline constexpr int32_t kFirstPartitionFieldId = 1000;

/// Resolves the column, checks the transform against it, and picks Java's name if the term has none.
/// The caller assigns `field_id`. Throws InvalidInputError.
PartitionField bind_partition_term(const PartitionTerm& term, const Schema& schema);
SortField bind_sort_term(const SortTerm& term, const Schema& schema);

/// Throws InvalidInputError for a missing or unfit source, a clash of names, or a redundant field.
void validate_spec(const PartitionSpec& spec, const Schema& schema);

/// As people write it: `region`, `hour(placed_at)`, `bucket(16, id)`.
std::string describe_transform(const Transform& transform, const std::string& column);

/// A partition value as Java shows it in folder names, before escaping. `type` is the result type.
std::string partition_value_text(const Transform& transform, const Value& value, const Type& type);
/// Such as `region=a%2Fb/placed_at_hour=2026-03-02-14`. `types` are the spec's partition fields.
/// Different partitions may share a path, and a long value is cut to fit a file name.
std::string partition_path(const PartitionSpec& spec, std::span<const Field> types,
                           std::span<const Value> partition);

/// What makes files belong to one partition.
struct PartitionKey {
  int32_t spec_id = 0;
  std::vector<Value> values;

  bool operator==(const PartitionKey&) const = default;
};

struct PartitionKeyHash {
  size_t operator()(const PartitionKey& key) const;
};

}  // namespace bergy
