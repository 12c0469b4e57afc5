// Tells whether a file lies outside, partly in or wholly in a filter or a set of partitions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::table {

enum class Overlap : uint8_t { kNone, kPerhapsPartial, kWhole };

/// The partitions of some files.
class PartitionSet {
 public:
  PartitionSet(const TableMetadata& metadata, std::span<const DataFile> files);

  bool contains(const DataFile& file) const { return keys_.contains({file.spec_id, file.partition}); }
  /// False only if no file of the manifest has one of these partitions, in the same spec.
  bool may_contain(const ManifestFile& manifest) const;
  const std::unordered_set<PartitionKey, PartitionKeyHash>& keys() const { return keys_; }

 private:
  const TableMetadata& metadata_;
  std::unordered_set<PartitionKey, PartitionKeyHash> keys_;
};

/// Some of a table's rows: those that match a filter, or those that fall in certain partitions.
/// It judges the files of every spec. Safe to share between threads; `metadata` must outlive it.
class Region {
 public:
  Region(const TableMetadata& metadata, const Filter& filter);
  Region(const TableMetadata& metadata, PartitionSet partitions);

  /// The fields whose statistics `overlap` uses.
  const std::vector<int32_t>& stats_of() const { return stats_of_; }
  bool may_overlap(const ManifestFile& manifest) const;
  /// Of a delete file: how the rows that it may delete lie.
  Overlap overlap(const DataFile& file) const;

 private:
  Overlap overlap_by_filter(const DataFile& file) const;
  Overlap overlap_by_partitions(const DataFile& file) const;

  const TableMetadata& metadata_;
  std::vector<int32_t> stats_of_;
  std::map<int32_t, Pruner> pruners_;
  std::optional<PartitionSet> partitions_;
  std::vector<int32_t> partition_spec_ids_;
};

}  // namespace bergy::table
