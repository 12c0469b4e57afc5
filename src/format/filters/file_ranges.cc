#include "bergy/spec/file_ranges.h"

#include <algorithm>

#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/transforms.h"
#include "bergy/spec/values.h"

namespace bergy {
namespace {

/// Java rounds the bounds that it takes from ORC, and not always outwards.
bool has_exact_statistics(const DataFile& file) { return file.format == FileFormat::kParquet; }

/// In microseconds.
Int128 start_of_partition(TransformKind kind, int64_t partition) {
  if (kind == TransformKind::kHour) return Int128{partition} * kMicrosPerHour;
  if (kind == TransformKind::kDay) return Int128{partition} * kMicrosPerDay;
  const int64_t months = kind == TransformKind::kYear ? partition * 12 : partition;
  return Int128{days_from_civil({1970 + (months / 12), static_cast<int>(months % 12) + 1, 1})} *
         kMicrosPerDay;
}

ValueRange range_of_period(TransformKind kind, int64_t partition, const Type& type) {
  // Early Java put times before 1970 one partition too high.
  if (partition <= 0 || partition > INT32_MAX) return {};
  const auto in_units = [&](Int128 micros) {
    if (type.kind() == TypeKind::kDate) return micros / kMicrosPerDay;
    const bool is_micros = type.kind() == TypeKind::kTimestamp || type.kind() == TypeKind::kTimestampTz;
    return is_micros ? micros : micros * kNanosPerMicro;
  };
  const Int128 end = in_units(start_of_partition(kind, partition + 1));
  if (end >= (type.kind() == TypeKind::kDate ? INT32_MAX : INT64_MAX)) return {};
  return {static_cast<int64_t>(in_units(start_of_partition(kind, partition))), static_cast<int64_t>(end - 1)};
}

ValueRange range_of_truncation(const Value& partition, int64_t width, const Type& type) {
  if (type.kind() == TypeKind::kString) {
    const std::string& prefix = partition.as_bytes();
    const bool is_whole_value = utf8_prefix(prefix, width - 1).size() == prefix.size();
    return {prefix, is_whole_value ? prefix : prefix + '\xFF'};
  }
  if (!partition.is_integer()) return {};
  // Java truncates the lowest integers with an overflow, into a partition near the highest.
  const int64_t first = partition.as_integer();
  const bool may_have_wrapped =
      first > INT64_MAX - width || (first > INT32_MAX - width && first <= INT32_MAX);
  return may_have_wrapped ? ValueRange() : ValueRange{first, first + width - 1};
}

/// Only the bounds, of a partition value that is not NULL.
ValueRange range_of_partition(const Transform& transform, const Value& partition, const Type& type) {
  switch (transform.kind) {
    case TransformKind::kIdentity:
      return is_floating_point(type) ? ValueRange() : ValueRange{partition, partition};
    case TransformKind::kBucket: return {};
    case TransformKind::kTruncate: return range_of_truncation(partition, transform.parameter, type);
    default: return range_of_period(transform.kind, partition.as_integer(), type);
  }
}

}  // namespace

ValueRange proven_range(const DataFile& file, const Field& field, const TableMetadata& metadata) {
  std::optional<ColumnStats> stats = has_exact_statistics(file) ? file.stats.find(field.id) : std::nullopt;
  if (!field.type.is_primitive()) return {};
  // Java merges the bounds of UUIDs in the wrong order.
  if (stats && field.type.kind() == TypeKind::kUuid) stats->lower_bound = stats->upper_bound = std::nullopt;
  ValueRange range = stats ? range_of(*stats, field.type, file.record_count)
                           : ValueRange{.may_have_nan = is_floating_point(field.type)};
  const std::vector<PartitionField>& parts = metadata.spec(file.spec_id).fields;
  for (size_t i = 0; i < std::min(parts.size(), file.partition.size()); ++i) {
    const Transform& transform = parts[i].transform;
    if (parts[i].source_id != field.id || transform.kind >= TransformKind::kVoid ||
        !can_transform(transform, field.type))
      continue;
    // Where the partition and the statistics disagree, neither proves anything.
    if (file.partition[i].is_null()) {
      if (!range.lower.is_null() || !range.may_have_null) return {};
      range.may_have_ordinary = range.may_have_nan = false;
      continue;
    }
    if (stats && stats->null_count > 0) return {};
    range.may_have_null = false;
    const ValueRange bounds = range_of_partition(transform, file.partition[i], field.type);
    if (bounds.lower.is_null()) continue;
    if (range.lower.is_null() || compare(range.lower, bounds.lower) < 0) range.lower = bounds.lower;
    if (range.upper.is_null() || compare(range.upper, bounds.upper) > 0) range.upper = bounds.upper;
    if (compare(range.lower, range.upper) > 0) return {};
  }
  return range;
}

bool is_proven_to_match(const DataFile& file, Pruners& pruners) {
  const Pruner& pruner = pruners.of(file.spec_id);
  if (has_exact_statistics(file)) return pruner.all_match(file);
  return pruner.all_match({.format = file.format,
                           .spec_id = file.spec_id,
                           .partition = file.partition,
                           .record_count = file.record_count});
}

}  // namespace bergy
