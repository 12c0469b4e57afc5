#include "maintain/survey.h"

#include "base/properties.h"
#include "base/text.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "table/evolve/settings.h"
#include "table/evolve/sort_text.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {

bool is_upkeep(const Snapshot& snapshot) {
  return snapshot.summary.contains(table::kUpkeepSummaryKey) ||
         (snapshot.operation == "replace" && find_property(snapshot.summary, "engine-name") == "bergy");
}

bool changes_stored_rows(const Snapshot& snapshot) {
  const auto counts_some = [&](std::string_view key) {
    return parse_integer(string_property(snapshot.summary, key, "")) > 0;
  };
  // Flink's upserts have position deletes too, but only of rows of the same commit.
  const bool is_blind_upsert = counts_some("added-equality-deletes") && !counts_some("deleted-data-files");
  return snapshot.operation != "append" && !is_blind_upsert && !is_upkeep(snapshot);
}

Survey::Survey(Job given, TableState version, const Properties& inherited)
    : job(std::move(given)),
      table(std::move(version)),
      policy(table::policy_of(*table.metadata, inherited)) {}

const std::vector<ManifestFile>& Survey::manifests() {
  if (!manifests_) manifests_ = table::load_manifests_if_any(table, metadata().current_snapshot());
  return *manifests_;
}

const table::LiveFiles& Survey::live_files() {
  if (live_) return *live_;
  std::vector<int32_t> columns;
  for (const SortField& field : sort_order().fields) columns.push_back(field.source_id);
  if (policy.keep_rows_ms) columns.push_back(require_field(metadata().schema(), policy.row_time_column).id);
  return live_.emplace(table, table::oldest_first(manifests()), ManifestReadOptions{std::move(columns)});
}

const std::vector<ScanTask>& Survey::tasks() {
  if (tasks_) return *tasks_;
  std::vector<table::LiveFile> files = live_files().read_data_files();
  tasks_.emplace();
  for (table::LiveFile& file : files) {
    added_by_.push_back(file.entry.snapshot_id);
    tasks_->push_back({std::move(file.entry.file), std::move(file.deletes)});
  }
  return *tasks_;
}

const table::DeleteFiles& Survey::delete_files() { return live_files().delete_files(); }

void Survey::for_each_file(const std::function<void(const DataFile& file, int64_t added_by)>& visit) {
  const std::vector<ScanTask>& all = tasks();
  for (size_t i = 0; i < all.size(); ++i) visit(all[i].file, added_by_[i]);
  for (const auto& entry : live_files().delete_entries()) visit(entry->file, entry->snapshot_id);
}

SortOrder Survey::sort_order() const {
  if (policy.sort_order.empty()) return metadata().sort_order();
  const table::WrittenOrder written = table::parse_sort_order(policy.sort_order);
  return written.is_z_order ? SortOrder() : table::bind_sort_order(written.terms, metadata().schema());
}

RewriteOptions Survey::rewrite_options() const {
  return {.sort_order = policy.sort_order,
          .options = {{"target-file-size-bytes", std::to_string(policy.target_file_bytes)}}};
}

void Survey::confine_to(const Expression& where) {
  const auto pruners = std::make_shared<Pruners>(bind_filter(where, metadata().schema()), metadata());
  job.spares = [pruners, kept_alive = table.metadata](const DataFile& file) {
    return !pruners->of(file.spec_id).partition_may_match(file.partition);
  };
}

}  // namespace bergy::maintain
