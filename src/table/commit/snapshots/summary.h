// Counts a snapshot's added and removed files and rows for its summary, and names its other keys.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "bergy/data_file.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::table {

namespace summary_keys {
inline constexpr std::string_view kIdempotencyKey = "bergy.idempotency-key";
/// The snapshot whose file holds this one's record of progress.
inline constexpr std::string_view kProgress = "bergy.progress";
inline constexpr std::string_view kRevertedSnapshotId = "bergy.reverted-snapshot-id";
inline constexpr std::string_view kWapId = "wap.id";
inline constexpr std::string_view kPublishedWapId = "published-wap-id";
inline constexpr std::string_view kSourceSnapshotId = "source-snapshot-id";
inline constexpr std::string_view kReplacePartitions = "replace-partitions";
}  // namespace summary_keys

/// Counts the files that a snapshot adds and removes, under the keys that Java uses.
class SummaryBuilder {
 public:
  void add(const DataFile& file) { count(file, &Tally::added); }
  void remove(const DataFile& file) { count(file, &Tally::removed); }

  int64_t added_records() const { return all_.added[kRecords]; }
  int64_t removed_records() const { return all_.removed[kRecords]; }

  /// Writes the counts, and the totals that follow from those `before`, which are null for an empty table.
  void write(const TableMetadata& metadata, const Properties* before, Properties& summary) const;

 private:
  enum Counter : uint8_t {
    kDataFiles,
    kRecords,
    kBytes,
    kDeleteFiles,
    kPositionDeletes,
    kEqualityDeletes,
    kPositionDeleteFiles,
    kEqualityDeleteFiles,
    kVectors,
    kCounters,
  };
  using Counts = std::array<int64_t, kCounters>;
  struct Tally {
    Counts added{};
    Counts removed{};
  };

  void count(const DataFile& file, Counts Tally::* side);
  static Properties changes_of(const Tally& tally);
  void write_totals(const Properties* before, Properties& summary) const;
  void write_partitions(const TableMetadata& metadata, Properties& summary) const;

  Tally all_;
  std::unordered_map<PartitionKey, Tally, PartitionKeyHash> by_partition_;
};

}  // namespace bergy::table
