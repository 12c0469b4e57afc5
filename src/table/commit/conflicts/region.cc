#include "table/commit/conflicts/region.h"

#include <algorithm>

#include "bergy/error.h"
#include "bergy/spec/transforms.h"
#include "bergy/spec/values.h"

namespace bergy::table {
namespace {

bool is_ordinary(const Value& value) { return !value.is_null() && !is_nan(value); }

bool may_hold(const ValueRange& range, const Value& value) {
  if (value.is_null()) return range.may_have_null;
  if (is_nan(value)) return range.may_have_nan;
  return range.may_have_ordinary && (range.lower.is_null() || compare(range.lower, value) <= 0) &&
         (range.upper.is_null() || compare(value, range.upper) <= 0);
}

bool holds_only(const ValueRange& range, const Value& value) {
  return (value.is_null() || !range.may_have_null) && (is_nan(value) || !range.may_have_nan) &&
         (!range.may_have_ordinary || (is_ordinary(value) && range.lower == value && range.upper == value));
}

ValueRange exactly(const Value& value) {
  ValueRange range = {.may_have_null = value.is_null(),
                      .may_have_nan = is_nan(value),
                      .may_have_ordinary = is_ordinary(value)};
  if (range.may_have_ordinary) range.lower = range.upper = value;
  return range;
}

ValueRange summary_range(const PartitionSummary& summary, const Type& type) {
  ValueRange range = {.may_have_null = summary.contains_null};
  // Writers disagree on the order of UUIDs.
  if (!summary.lower_bound || !summary.upper_bound || type.kind() == TypeKind::kUuid) return range;
  const Value lower = from_bytes(*summary.lower_bound, type);
  const Value upper = from_bytes(*summary.upper_bound, type);
  if (is_ordinary(lower) && is_ordinary(upper) && compare(lower, upper) <= 0) {
    range.lower = lower;
    range.upper = upper;
  }
  return range;
}

ValueRange transformed(ValueRange range, const Transform& transform, const Type& source) {
  if (transform.kind == TransformKind::kIdentity) return range;
  const bool keeps_order = transform.kind != TransformKind::kBucket || range.lower == range.upper;
  for (Value* bound : {&range.lower, &range.upper}) {
    try {
      *bound = keeps_order ? apply_transform(transform, *bound, source) : Value();
    } catch (const InvalidInputError&) {
      *bound = Value();
    }
  }
  return range;
}

/// What `field`, of another spec, would be for the rows of the file.
ValueRange range_in(const TableMetadata& metadata, const DataFile& file, const PartitionField& field) {
  if (field.transform.kind == TransformKind::kVoid) return exactly(Value());
  const Field* source = metadata.find_field(field.source_id);
  if (source == nullptr || field.transform.kind == TransformKind::kUnknown) return {};
  const std::vector<PartitionField>& own_fields = metadata.spec(file.spec_id).fields;
  for (size_t i = 0; i < own_fields.size(); ++i) {
    if (own_fields[i].source_id != field.source_id) continue;
    if (own_fields[i].transform == field.transform) return exactly(file.partition[i]);
    if (own_fields[i].transform.kind == TransformKind::kIdentity) {
      return transformed(exactly(file.partition[i]), field.transform, source->type);
    }
  }
  const std::optional<ColumnStats> stats = file.stats.find(field.source_id);
  if (!stats || !file.is_data()) return {};
  return transformed(range_of(*stats, source->type, file.record_count), field.transform, source->type);
}

}  // namespace

PartitionSet::PartitionSet(const TableMetadata& metadata, std::span<const DataFile> files)
    : metadata_(metadata) {
  for (const DataFile& file : files) {
    if (file.is_data()) keys_.insert({file.spec_id, file.partition});
  }
}

bool PartitionSet::may_contain(const ManifestFile& manifest) const {
  const std::vector<Field> fields = metadata_.partition_fields(metadata_.spec(manifest.spec_id));
  std::vector<ValueRange> ranges(fields.size());
  for (size_t i = 0; i < fields.size() && manifest.partitions.size() == fields.size(); ++i) {
    if (fields[i].type.kind() != TypeKind::kUnknown)
      ranges[i] = summary_range(manifest.partitions[i], fields[i].type);
  }
  return std::ranges::any_of(keys_, [&](const PartitionKey& key) {
    return key.spec_id == manifest.spec_id && std::ranges::equal(ranges, key.values, may_hold);
  });
}

Region::Region(const TableMetadata& metadata, const Filter& filter)
    : metadata_(metadata), stats_of_(referenced_fields(filter)) {
  for (const PartitionSpec& spec : metadata.specs) {
    pruners_.try_emplace(spec.spec_id, filter, spec, metadata.partition_fields(spec));
  }
}

Region::Region(const TableMetadata& metadata, PartitionSet partitions)
    : metadata_(metadata), partitions_(std::move(partitions)) {
  for (const PartitionKey& key : partitions_->keys()) {
    if (std::ranges::count(partition_spec_ids_, key.spec_id) > 0) continue;
    partition_spec_ids_.push_back(key.spec_id);
    for (const PartitionField& field : metadata.spec(key.spec_id).fields)
      stats_of_.push_back(field.source_id);
  }
  std::ranges::sort(stats_of_);
  stats_of_.erase(std::ranges::unique(stats_of_).begin(), stats_of_.end());
}

bool Region::may_overlap(const ManifestFile& manifest) const {
  if (!partitions_) return pruners_.at(metadata_.spec(manifest.spec_id).spec_id).may_match(manifest);
  return std::ranges::any_of(partition_spec_ids_, [&](int32_t id) { return id != manifest.spec_id; }) ||
         partitions_->may_contain(manifest);
}

Overlap Region::overlap(const DataFile& file) const {
  return partitions_ ? overlap_by_partitions(file) : overlap_by_filter(file);
}

Overlap Region::overlap_by_filter(const DataFile& file) const {
  const Pruner& pruner = pruners_.at(file.spec_id);
  if (!pruner.may_match(file)) return Overlap::kNone;
  // A delete file's statistics may describe columns that are no part of its key, so its partition decides.
  const bool whole =
      file.is_data()
          ? pruner.all_match(file)
          : pruner.all_match({.spec_id = file.spec_id, .partition = file.partition, .record_count = 1});
  return whole ? Overlap::kWhole : Overlap::kPerhapsPartial;
}

Overlap Region::overlap_by_partitions(const DataFile& file) const {
  if (partitions_->contains(file)) return Overlap::kWhole;
  Overlap result = Overlap::kNone;
  for (const int32_t spec_id : partition_spec_ids_) {
    if (spec_id == file.spec_id) continue;
    std::vector<ValueRange> ranges;
    for (const PartitionField& field : metadata_.spec(spec_id).fields) {
      ranges.push_back(range_in(metadata_, file, field));
    }
    for (const PartitionKey& key : partitions_->keys()) {
      if (key.spec_id != spec_id || !std::ranges::equal(ranges, key.values, may_hold)) continue;
      if (std::ranges::equal(ranges, key.values, holds_only)) return Overlap::kWhole;
      result = Overlap::kPerhapsPartial;
    }
  }
  return result;
}

}  // namespace bergy::table
