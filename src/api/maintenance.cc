// Runs each method of the public Maintenance as a job of the maintain layer.
#include "bergy/maintenance.h"

#include "api/jobs.h"
#include "bergy/engine/listed_orphans.h"
#include "bergy/engine/planning.h"
#include "maintain/cleanup/expire.h"
#include "maintain/cleanup/orphans.h"
#include "maintain/hive/import.h"
#include "maintain/move/copy.h"
#include "maintain/rewrite/rewrite.h"
#include "maintain/statistics.h"

namespace bergy {

using api::run_job;
using maintain::Job;

namespace {

std::vector<std::string> removed_orphans(const Job& job, const OrphanOptions& options,
                                         const std::vector<ListedFile>* candidates) {
  std::vector<std::string> locations;
  for (const ListedFile& file : maintain::remove_orphan_files(job, options, candidates))
    locations.push_back(file.location);
  return locations;
}

}  // namespace

RewriteResult rewrite_data_files(Table& table, const RewriteOptions& options, const GroupRewriter& rewriter,
                                 const Resources& resources) {
  return run_job(table, resources, maintain::rewrite_data_files, options, /*is_dry_run=*/false, rewriter);
}

RewriteResult Maintenance::rewrite_data_files(const RewriteOptions& options) {
  return bergy::rewrite_data_files(table_, options, {}, resources_);
}

RewriteResult Maintenance::rewrite_position_delete_files(const RewriteOptions& options) {
  return run_job(table_, resources_, maintain::rewrite_position_delete_files, options, /*is_dry_run=*/false);
}

RewriteResult Maintenance::rewrite_manifests(std::optional<int32_t> spec_id,
                                             const std::vector<std::string>& sort_by) {
  return run_job(table_, resources_, maintain::rewrite_manifests, spec_id, sort_by, /*is_dry_run=*/false);
}

ExpireResult Maintenance::expire_snapshots(const ExpireOptions& options) {
  return run_job(table_, resources_, maintain::expire_snapshots, options);
}

std::vector<std::string> Maintenance::remove_orphan_files(const OrphanOptions& options) {
  return run_job(table_, resources_, removed_orphans, options, nullptr);
}

std::vector<std::string> remove_listed_orphans(Table& table, const OrphanOptions& options,
                                               const std::vector<ListedFile>& candidates,
                                               const Resources& resources) {
  return run_job(table, resources, removed_orphans, options, &candidates);
}

std::optional<std::string> Maintenance::compute_table_stats(std::optional<int64_t> snapshot_id,
                                                            const std::vector<std::string>& columns) {
  return run_job(table_, resources_, maintain::compute_table_stats, snapshot_id, columns);
}

std::optional<std::string> Maintenance::compute_partition_stats(std::optional<int64_t> snapshot_id) {
  return run_job(table_, resources_, maintain::compute_partition_stats, snapshot_id);
}

AddFilesResult Maintenance::add_files(const std::string& folder, const AddFilesOptions& options) {
  return run_job(table_, resources_, [&](const Job& job) {
    return maintain::add_files(job, maintain::find_source(*job.catalog, {folder}), options);
  });
}

TablePathResult Maintenance::rewrite_table_path(const TablePathOptions& options) {
  return run_job(table_, resources_, maintain::rewrite_table_path, options);
}

std::vector<Snapshot> Maintenance::ancestors_of(std::optional<int64_t> snapshot_id) {
  api::Access::impl(table_)->refresh();
  const TableState table = state_of(table_);
  std::vector<Snapshot> snapshots;
  if (const Snapshot* start = select_snapshot(table, {.snapshot_id = snapshot_id}).snapshot) {
    for (const Snapshot* snapshot : table.metadata->ancestry(start->snapshot_id))
      snapshots.push_back(*snapshot);
  }
  return snapshots;
}

AddFilesResult migrate_hive_table(Catalog& catalog, const Identifier& name, const Properties& properties,
                                  bool drop_backup, const Resources& resources) {
  return replace_hive_table(catalog, name, {properties}, {.drop = drop_backup}, resources);
}

AddFilesResult migrate(Catalog& catalog, const std::string& folder, const Identifier& name,
                       const MigrateOptions& options, const Resources& resources) {
  return import_table(catalog, {folder}, name, options, resources);
}

}  // namespace bergy
