#include "maintain/upkeep.h"

#include <algorithm>

#include "maintain/cleanup/deletion.h"
#include "maintain/cleanup/expire.h"
#include "maintain/cleanup/old_metadata.h"
#include "maintain/cleanup/orphans.h"
#include "maintain/rewrite/rewrite.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

using Report = std::function<void(const UpkeepStep&)>;

/// So many manifests beyond the fewest possible slow planning enough to matter.
constexpr int64_t kSpareManifests = 10;

UpkeepStep rewrite_step(std::string procedure, std::string subject, const RewriteResult& result) {
  return {std::move(procedure), std::move(subject), result.rewritten_files, result.added_files,
          result.rewritten_bytes};
}

template <typename File>
void add_deletions(UpkeepStep& step, const std::vector<File>& files) {
  for (const File& file : files) {
    step.freed_bytes += file.size;
    step.deleted_files.push_back(file.location);
  }
  std::ranges::sort(step.deleted_files);
}

UpkeepStep removal_of(std::string procedure, std::string subject, const std::vector<ListedFile>& files) {
  UpkeepStep removal{std::move(procedure), std::move(subject), std::ssize(files), 0};
  add_deletions(removal, files);
  return removal;
}

void rewrite_if_worthwhile(const Job& job, bool applies, const Report& report) {
  const RewriteOptions compaction{.options = {{"delete-file-threshold", "8"},
                                              {"remove-dangling-deletes", "true"},
                                              {"partial-progress.enabled", "true"},
                                              {"partial-progress.max-commits", "4"}}};
  const RewriteResult data = rewrite_data_files(job, compaction, !applies);
  if (data.rewritten_files > 0) report(rewrite_step("rewrite_data_files", "data file", data));
  if (data.removed_delete_files > 0)
    report({"rewrite_data_files", "delete file", data.removed_delete_files, 0});
  if (const RewriteResult deletes = rewrite_position_delete_files(job, {}, !applies);
      deletes.rewritten_files > 0)
    report(rewrite_step("rewrite_position_delete_files", "delete file", deletes));
  if (const RewriteResult plan = rewrite_manifests(job, std::nullopt, {}, true);
      plan.rewritten_files > plan.added_files + kSpareManifests)
    report(rewrite_step("rewrite_manifests", "manifest",
                        applies ? rewrite_manifests(job, std::nullopt, {}) : plan));
}

void expire_if_due(const Job& job, bool applies, const Report& report) {
  const ExpiryPlan plan = plan_expiry(job, {});
  if (plan.snapshots + plan.refs == 0) return;
  const int64_t snapshots = std::ssize(job.load().metadata->snapshots);
  UpkeepStep expiry{"expire_snapshots", "snapshot", snapshots, snapshots - plan.snapshots};
  add_deletions(expiry, applies ? expire_and_delete(job, {}) : plan.files);
  report(expiry);
}

}  // namespace

std::vector<UpkeepStep> maintain_table(const Job& job, const UpkeepOptions& options) {
  const bool applies = options.apply;
  std::vector<UpkeepStep> steps;
  const Report report = [&](const UpkeepStep& step) {
    steps.push_back(step);
    if (options.on_step) options.on_step(step);
  };
  const bool deletes = collects_garbage(job, job.load());
  std::set<std::string> old_metadata;
  if (const auto files = deletes ? remove_old_metadata(job, !applies) : std::vector<ListedFile>();
      !files.empty()) {
    const UpkeepStep removal = removal_of("remove_old_metadata", "old metadata file", files);
    old_metadata.insert(removal.deleted_files.begin(), removal.deleted_files.end());
    report(removal);
  }
  rewrite_if_worthwhile(job, applies, report);
  if (!deletes) return steps;
  expire_if_due(job, applies, report);
  std::vector<ListedFile> orphans = remove_orphan_files(job, {.dry_run = !applies});
  std::erase_if(orphans, [&](const ListedFile& file) { return old_metadata.contains(file.location); });
  if (!orphans.empty()) report(removal_of("remove_orphan_files", "orphan file", orphans));
  return steps;
}

}  // namespace bergy::maintain

namespace bergy {

TableHealth measure_health(const TableState& table) {
  TableHealth health{.snapshots = std::ssize(table.metadata->snapshots)};
  for (const ManifestFile& manifest :
       table::load_manifests_if_any(table, table.metadata->current_snapshot())) {
    ++health.manifests;
    for_each_entry(table, manifest, {std::vector<int32_t>()}, [&](const ManifestEntry& entry) {
      if (!entry.is_live()) return;
      ++(entry.file.is_data() ? health.data_files : health.delete_files);
      health.data_bytes += entry.file.is_data() ? entry.file.file_size_in_bytes : 0;
    });
  }
  return health;
}

}  // namespace bergy
