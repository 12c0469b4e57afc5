#include "table/commit/snapshots/summary.h"

#include "base/formatted.h"
#include "base/text.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

struct CounterKeys {
  const char* added;
  const char* removed;
  /// Null if there is no total.
  const char* total;
};

// In the order of SummaryBuilder::Counter.
constexpr auto kKeys = std::to_array<CounterKeys>({
    {"added-data-files", "deleted-data-files", "total-data-files"},
    {"added-records", "deleted-records", "total-records"},
    {"added-files-size", "removed-files-size", "total-files-size"},
    {"added-delete-files", "removed-delete-files", "total-delete-files"},
    {"added-position-deletes", "removed-position-deletes", "total-position-deletes"},
    {"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes"},
    {"added-position-delete-files", "removed-position-delete-files", nullptr},
    {"added-equality-delete-files", "removed-equality-delete-files", nullptr},
    {"added-dvs", "removed-dvs", nullptr},
});

}  // namespace

void SummaryBuilder::count(const DataFile& file, Counts Tally::* side) {
  const int64_t records = std::max<int64_t>(file.record_count, 0);
  for (Tally* tally : {&all_, &by_partition_[{file.spec_id, file.partition}]}) {
    Counts& counts = tally->*side;
    counts[kBytes] += file.content_size_in_bytes.value_or(file.file_size_in_bytes);
    ++counts[file.is_data() ? kDataFiles : kDeleteFiles];
    if (file.is_data()) {
      counts[kRecords] += records;
    } else if (file.content == FileContent::kEqualityDeletes) {
      counts[kEqualityDeletes] += records;
      ++counts[kEqualityDeleteFiles];
    } else {
      counts[kPositionDeletes] += records;
      ++counts[file.is_deletion_vector() ? kVectors : kPositionDeleteFiles];
    }
  }
}

Properties SummaryBuilder::changes_of(const Tally& tally) {
  static_assert(kKeys.size() == kCounters);
  Properties changes;
  for (size_t i = 0; i < kCounters; ++i) {
    if (tally.added[i] > 0) changes[kKeys[i].added] = std::to_string(tally.added[i]);
    if (tally.removed[i] > 0) changes[kKeys[i].removed] = std::to_string(tally.removed[i]);
  }
  return changes;
}

void SummaryBuilder::write(const TableMetadata& metadata, const Properties* before,
                           Properties& summary) const {
  for (const CounterKeys& keys : kKeys) {
    summary.erase(keys.added);
    summary.erase(keys.removed);
    if (keys.total != nullptr) summary.erase(keys.total);
  }
  summary.merge(changes_of(all_));
  write_totals(before, summary);
  write_partitions(metadata, summary);
  summary["engine-name"] = "bergy";
  summary["engine-version"] = BERGY_VERSION;
}

void SummaryBuilder::write_totals(const Properties* before, Properties& summary) const {
  for (size_t i = 0; i < kCounters; ++i) {
    if (kKeys[i].total == nullptr) continue;
    const std::optional<int64_t> earlier =
        before == nullptr ? 0 : parse_integer(string_property(*before, kKeys[i].total, ""));
    int64_t total = 0;
    if (earlier && !__builtin_add_overflow(*earlier, all_.added[i] - all_.removed[i], &total) && total >= 0) {
      summary[kKeys[i].total] = std::to_string(total);
    }
  }
}

void SummaryBuilder::write_partitions(const TableMetadata& metadata, Properties& summary) const {
  summary["changed-partition-count"] = std::to_string(by_partition_.size());
  const int64_t limit = integer_property(metadata.properties, "write.summary.partition-limit", 0);
  // A summary is never encrypted.
  if (by_partition_.empty() || std::ssize(by_partition_) > limit || metadata.is_encrypted()) return;
  summary["partition-summaries-included"] = "true";
  for (const auto& [key, tally] : by_partition_) {
    const PartitionSpec& spec = metadata.spec(key.spec_id);
    if (spec.fields.empty()) continue;
    std::vector<std::string> parts;
    for (const auto& [name, count] : changes_of(tally)) parts.push_back(formatted("{}={}", name, count));
    summary["partitions." + partition_path(spec, metadata.partition_fields(spec), key.values)] =
        join(parts, ",");
  }
}

}  // namespace bergy::table
