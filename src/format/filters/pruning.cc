#include "bergy/spec/pruning.h"

#include <algorithm>
#include <limits>

#include "base/bytes/byte_order.h"
#include "base/shortcuts.h"
#include "base/text.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"

namespace bergy {
namespace {

template <typename TestMayPass>
bool evaluate(const Filter& filter, const TestMayPass& test_may_pass) {
  const auto child_may_pass = [&](const Filter& child) { return evaluate(child, test_may_pass); };
  switch (filter.op) {
    case Op::kTrue: return true;
    case Op::kFalse: return false;
    case Op::kAnd: return std::ranges::all_of(filter.children, child_may_pass);
    case Op::kOr: return std::ranges::any_of(filter.children, child_may_pass);
    default: return test_may_pass(filter);
  }
}

/// A corner is x and y, and then perhaps z and m.
std::optional<Box> box_between(std::string_view lower, std::string_view upper, const Type& type) {
  const auto is_corner = [](std::string_view bytes) {
    return bytes.size() == 16 || bytes.size() == 24 || bytes.size() == 32;
  };
  if (!is_corner(lower) || !is_corner(upper)) return std::nullopt;
  return trusted_bounds({read_little_endian<double>(lower), read_little_endian<double>(lower.substr(8)),
                         read_little_endian<double>(upper), read_little_endian<double>(upper.substr(8))},
                        edges_of(type));
}

void set_bounds(ValueRange& range, std::optional<std::string_view> lower_bytes,
                std::optional<std::string_view> upper_bytes, const Type& type) {
  if (is_geospatial(type) && lower_bytes && upper_bytes)
    range.box = box_between(*lower_bytes, *upper_bytes, type);
  if (!has_order(type)) return;
  Value lower = lower_bytes ? from_bytes(*lower_bytes, type) : Value();
  Value upper = upper_bytes ? from_bytes(*upper_bytes, type) : Value();
  if (is_nan(lower) || is_nan(upper)) return;
  if (!lower.is_null() && !upper.is_null() && std::is_gt(compare(lower, upper))) return;
  // A writer that cuts inside a character may not have rounded up either.
  if (type.kind() == TypeKind::kString && upper_bytes && !is_valid_utf8(*upper_bytes)) upper = {};
  // Java orders a UUID's halves as signed numbers, so only the first half of its bounds can be relied on.
  if (type.kind() == TypeKind::kUuid && lower != upper) {
    if (lower.is_null() || upper.is_null()) return;
    lower = lower.as_bytes().substr(0, 8) + std::string(8, '\0');
    upper = upper.as_bytes().substr(0, 8) + std::string(8, '\xFF');
  }
  range.lower = std::move(lower);
  range.upper = std::move(upper);
}

bool any_value_within(const std::vector<Value>& sorted, const Value& lower, const Value& upper) {
  const auto first = std::ranges::partition_point(
      sorted, [&](const Value& value) { return !lower.is_null() && std::is_lt(compare(value, lower)); });
  return first != sorted.end() && !is_nan(*first) &&
         (upper.is_null() || std::is_lteq(compare(*first, upper)));
}

bool ordinary_value_may_pass(const Filter& test, const Value& lower, const Value& upper) {
  const bool bounded = !lower.is_null() && !upper.is_null();
  switch (test.op) {
    case Op::kIsNull: return false;
    case Op::kLess:
    case Op::kLessEqual: return lower.is_null() || passes(test, lower);
    case Op::kGreater:
    case Op::kGreaterEqual: return upper.is_null() || passes(test, upper);
    case Op::kIn: return any_value_within(test.values, lower, upper);
    case Op::kNotIn: return !bounded || std::is_neq(compare(lower, upper)) || passes(test, lower);
    case Op::kStartsWith: {
      const std::string& prefix = test.values[0].as_bytes();
      return (lower.is_null() || lower.as_bytes().compare(0, prefix.size(), prefix) <= 0) &&
             (upper.is_null() || upper.as_bytes() >= prefix);
    }
    case Op::kNotStartsWith: return !bounded || passes(test, lower) || passes(test, upper);
    default: return true;
  }
}

bool range_may_pass(const Filter& test, const ValueRange& range) {
  if (range.may_have_null && test.op == Op::kIsNull) return true;
  if (range.may_have_nan && is_floating_point(test.type) &&
      passes(test, std::numeric_limits<double>::quiet_NaN())) {
    return true;
  }
  if (test.op == Op::kIntersectsExtent && range.box && is_enabled(Shortcut::kBoxPruning) &&
      !boxes_intersect(*range.box, Box::of(test.values), edges_of(test.type))) {
    return false;
  }
  return range.may_have_ordinary && ordinary_value_may_pass(test, range.lower, range.upper);
}

bool stats_may_pass(const Filter& test, const DataFile& file) {
  std::optional<ColumnStats> stats = file.stats.find(test.field_id);
  if (!stats || !test.type.is_primitive()) return true;
  // Java merges row groups' unsigned UUID bounds in signed order, which can give any wrong answer.
  // A file without split offsets may have any number of row groups.
  if (test.type.kind() == TypeKind::kUuid && file.format != FileFormat::kAvro &&
      file.split_offsets.size() != 1) {
    stats->lower_bound = stats->upper_bound = std::nullopt;
  }
  return range_may_pass(test, range_of(*stats, test.type, file.record_count));
}

ValueRange range_of(const PartitionSummary& summary, const Type& type) {
  ValueRange range{.may_have_null = summary.contains_null,
                   .may_have_nan = summary.contains_nan.value_or(true)};
  // No bounds mean no ordinary value, unless the summary then describes nothing at all.
  range.may_have_ordinary =
      summary.lower_bound || summary.upper_bound || !(summary.contains_null || summary.contains_nan == true);
  set_bounds(range, summary.lower_bound, summary.upper_bound, type);
  return range;
}

// The other columns of an equality delete file say nothing of the rows that it deletes.
bool tests_a_key(const Filter& test, const DataFile& deletes) {
  return std::ranges::find(deletes.equality_ids, test.field_id) != deletes.equality_ids.end();
}

}  // namespace

ValueRange range_of(const ColumnStats& stats, const Type& type, int64_t record_count) {
  ValueRange range;
  // Some writers leave rows whose enclosing struct is NULL out of both counts.
  range.may_have_null = stats.null_count != 0 || (stats.value_count >= 0 && stats.value_count < record_count);
  const bool all_null = stats.value_count > 0 && stats.null_count == stats.value_count;
  range.may_have_nan = is_floating_point(type) && stats.nan_count != 0 && !all_null;
  set_bounds(range, stats.lower_bound, stats.upper_bound, type);
  const bool all_special =
      stats.value_count > 0 &&
      stats.value_count - std::max<int64_t>(stats.null_count, 0) == std::max<int64_t>(stats.nan_count, 0);
  range.may_have_ordinary = !all_special || !range.lower.is_null();
  return range;
}

bool may_match(const Filter& filter, const std::function<ValueRange(const Filter&)>& range) {
  return evaluate(filter, [&](const Filter& test) { return range_may_pass(test, range(test)); });
}

bool stats_may_match(const Filter& filter, const DataFile& file) {
  if (file.content == FileContent::kPositionDeletes) return !filter.is_never();
  return evaluate(filter, [&](const Filter& test) {
    return (file.content == FileContent::kEqualityDeletes && !tests_a_key(test, file)) ||
           stats_may_pass(test, file);
  });
}

Pruner::Pruner(Filter filter, const PartitionSpec& spec, std::vector<Field> partition_fields)
    : filter_(std::move(filter)),
      complement_(complement(filter_)),
      projected_(project(filter_, spec, partition_fields)),
      spec_(spec),
      partition_fields_(std::move(partition_fields)) {}

size_t Pruner::position_of(int32_t partition_field_id) const {
  return std::ranges::find(partition_fields_, partition_field_id, &Field::id) - partition_fields_.begin();
}

bool Pruner::may_match(const ManifestFile& manifest) const {
  if (manifest.partitions.size() != partition_fields_.size()) return !projected_.is_never();
  return evaluate(projected_, [&](const Filter& test) {
    return range_may_pass(test, range_of(manifest.partitions[position_of(test.field_id)], test.type));
  });
}

bool Pruner::passes_partition(const Filter& projected, std::span<const Value> partition) const {
  return evaluate(projected,
                  [&](const Filter& test) { return passes(test, partition[position_of(test.field_id)]); });
}

bool Pruner::partition_may_match(std::span<const Value> partition) const {
  return passes_partition(projected_, partition);
}

bool Pruner::may_match(const DataFile& file) const {
  return partition_may_match(file.partition) && stats_may_match(filter_, file);
}

bool Pruner::may_have_row(const Filter& filter, const DataFile& file) const {
  return evaluate(filter, [&](const Filter& test) {
    return stats_may_pass(test, file) &&
           passes_partition(project(test, spec_, partition_fields_), file.partition);
  });
}

bool Pruner::all_match(const DataFile& file) const { return !may_have_row(complement_, file); }

const Pruner& Pruners::of(int32_t spec_id) {
  if (const auto found = by_spec_.find(spec_id); found != by_spec_.end()) return found->second;
  const PartitionSpec& spec = metadata_->spec(spec_id);
  return by_spec_.try_emplace(spec_id, filter_, spec, metadata_->partition_fields(spec)).first->second;
}

}  // namespace bergy
