// Decides from partitions and statistics whether a manifest or file can hold a matching row.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/partitioning.h"
#include "bergy/spec/filter.h"
#include "bergy/spec/spatial.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

struct ManifestFile;

/// What is known of one column's values in a file, a row group or a manifest. The defaults know nothing.
struct ValueRange {
  /// Around the ordinary values, which are those neither NULL nor NaN. NULL if unknown.
  Value lower;
  Value upper;
  bool may_have_null = true;
  bool may_have_nan = true;
  bool may_have_ordinary = true;
  /// Shapes have no order, so they have this in place of `lower` and `upper`, from `trusted_bounds`.
  std::optional<Box> box;
};

/// `record_count` is the file's. Bounds that cannot be trusted are left out.
ValueRange range_of(const ColumnStats& stats, const Type& type, int64_t record_count);

/// False only if no row can match. `range` is asked about the field of each test.
bool may_match(const Filter& filter, const std::function<ValueRange(const Filter& test)>& range);
/// By the file's column statistics alone.
bool stats_may_match(const Filter& filter, const DataFile& file);

/// A filter on partition values that every partition with a matching row passes.
/// `partition_fields` are the spec's, from TableMetadata::partition_fields.
Filter project(const Filter& filter, const PartitionSpec& spec, std::span<const Field> partition_fields);

/// Judges manifests and files of one partition spec against a row filter. Safe to share between threads.
class Pruner {
 public:
  Pruner(Filter filter, const PartitionSpec& spec, std::vector<Field> partition_fields);

  bool may_match(const ManifestFile& manifest) const;
  bool partition_may_match(std::span<const Value> partition) const;
  /// By partition and statistics. Of a delete file: whether it may delete a matching row.
  bool may_match(const DataFile& file) const;
  /// True only if every row of the data file matches.
  bool all_match(const DataFile& file) const;

 private:
  size_t position_of(int32_t partition_field_id) const;
  bool passes_partition(const Filter& projected, std::span<const Value> partition) const;
  bool may_have_row(const Filter& filter, const DataFile& file) const;

  Filter filter_;
  Filter complement_;
  Filter projected_;
  PartitionSpec spec_;
  std::vector<Field> partition_fields_;
};

/// A Pruner for each of a table's specs, made when it is first asked for. One thread at a time.
class Pruners {
 public:
  /// `metadata` must outlive it.
  Pruners(Filter filter, const TableMetadata& metadata) : filter_(std::move(filter)), metadata_(&metadata) {}

  const Pruner& of(int32_t spec_id);

 private:
  Filter filter_;
  const TableMetadata* metadata_;
  std::map<int32_t, Pruner> by_spec_;
};

}  // namespace bergy
