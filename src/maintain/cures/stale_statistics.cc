#include "maintain/cures/stale_statistics.h"

#include <algorithm>

#include "base/json.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/spec/schemas.h"
#include "maintain/statistics.h"

namespace bergy::maintain {
namespace {

/// The columns that have a sketch in the file, and that the table still has.
std::vector<std::string> sketched_columns(const StatisticsFile& file, const Schema& schema) {
  std::vector<std::string> names;
  const JsonDocument entry(file.json);
  for (const Json blob : items_of(entry.root(), "blob-metadata")) {
    const std::vector<Json> fields = items_of(blob, "fields");
    if (string_or_empty(blob, "type") != "apache-datasketches-theta-v1" || fields.size() != 1) continue;
    if (std::string name = full_name(schema, fields[0].as_int32()); !name.empty())
      names.push_back(std::move(name));
  }
  return names;
}

double summarised_count(const Snapshot& snapshot, std::string_view key) {
  return static_cast<double>(parse_integer(string_property(snapshot.summary, key, "")).value_or(0));
}

std::optional<StaleStatistics> staleness_of(const Survey& survey, bool of_partitions) {
  const TableMetadata& metadata = survey.metadata();
  const Snapshot& current = *metadata.current_snapshot();
  const std::vector<StatisticsFile>& files =
      of_partitions ? metadata.partition_statistics : metadata.statistics;
  double changed_rows = 0;
  for (const Snapshot* snapshot : metadata.ancestry(current.snapshot_id)) {
    const auto file = std::ranges::find(files, snapshot->snapshot_id, &StatisticsFile::snapshot_id);
    if (file != files.end()) {
      if (snapshot->snapshot_id == current.snapshot_id) return std::nullopt;
      StaleStatistics stale{
          of_partitions, {}, changed_rows / std::max(1.0, summarised_count(current, "total-records"))};
      if (!of_partitions) stale.columns = sketched_columns(*file, metadata.schema());
      // A file without sketches is another engine's own, and not bergy's to renew.
      if (of_partitions || !stale.columns.empty()) return stale;
    }
    if (is_upkeep(*snapshot) || snapshot->operation == "replace") continue;
    for (const char* key :
         {"added-records", "deleted-records", "added-position-deletes", "added-equality-deletes"})
      changed_rows += summarised_count(*snapshot, key);
  }
  const bool is_possible = of_partitions
                               ? !metadata.unified_partition_fields().empty()
                               : std::ranges::any_of(metadata.schema().fields, has_order, &Field::type);
  if (!survey.policy.has_statistics || !is_possible) return std::nullopt;
  return StaleStatistics{of_partitions};
}

}  // namespace

std::vector<StaleStatistics> find_stale_statistics(const Survey& survey) {
  std::vector<StaleStatistics> all;
  if (survey.policy.has_statistics == false || survey.metadata().current_snapshot() == nullptr) return all;
  for (const bool of_partitions : {false, true}) {
    if (of_partitions && survey.metadata().is_encrypted()) continue;  // Their file cannot be encrypted.
    if (auto stale = staleness_of(survey, of_partitions)) all.push_back(std::move(*stale));
  }
  return all;
}

std::vector<std::string> refresh(const Job& job, const std::vector<StaleStatistics>& stale) {
  std::vector<std::string> locations;
  for (const StaleStatistics& kind : stale) {
    const std::optional<std::string> location = kind.of_partitions
                                                    ? compute_partition_stats(job, std::nullopt)
                                                    : compute_table_stats(job, std::nullopt, kind.columns);
    if (location) locations.push_back(*location);
  }
  return locations;
}

}  // namespace bergy::maintain
