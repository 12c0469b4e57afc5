#include "maintain/health.h"

#include "maintain/cleanup/expire.h"
#include "maintain/cleanup/orphans.h"
#include "maintain/rewrite/rewrite.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

/// So many manifests beyond the fewest possible slow planning enough to matter.
constexpr int64_t kSpareManifests = 10;

Treatment rewrite_treatment(std::string procedure, std::string subject, const RewriteResult& result) {
  return {std::move(procedure), std::move(subject), result.rewritten_files, result.added_files,
          result.rewritten_bytes};
}

}  // namespace

Health measure_health(const table::TableState& table) {
  Health health{.snapshots = std::ssize(table.metadata->snapshots)};
  const Snapshot* current = table.metadata->current_snapshot();
  for (const format::ManifestFile& manifest :
       current != nullptr ? table::load_manifests(table, *current) : std::vector<format::ManifestFile>()) {
    ++health.manifests;
    table::for_each_entry(table, manifest, {std::vector<int32_t>()}, [&](const format::ManifestEntry& entry) {
      if (!entry.is_live()) return;
      ++(entry.file.is_data() ? health.data_files : health.delete_files);
      health.data_bytes += entry.file.is_data() ? entry.file.file_size_in_bytes : 0;
    });
  }
  return health;
}

void maintain_table(const Job& job, bool applies, const std::function<void(const Treatment&)>& report) {
  const RewriteOptions compaction{.options = {{"delete-file-threshold", "8"},
                                              {"remove-dangling-deletes", "true"},
                                              {"partial-progress.enabled", "true"},
                                              {"partial-progress.max-commits", "4"}}};
  const RewriteResult data = rewrite_data_files(job, compaction, !applies);
  if (data.rewritten_files > 0) report(rewrite_treatment("rewrite_data_files", "data file", data));
  if (data.removed_delete_files > 0)
    report({"rewrite_data_files", "delete file", data.removed_delete_files, 0});
  if (const RewriteResult deletes = rewrite_position_delete_files(job, {}, !applies);
      deletes.rewritten_files > 0)
    report(rewrite_treatment("rewrite_position_delete_files", "delete file", deletes));
  if (const RewriteResult plan = rewrite_manifests(job, std::nullopt, {}, true);
      plan.rewritten_files > plan.added_files + kSpareManifests)
    report(rewrite_treatment("rewrite_manifests", "manifest",
                             applies ? rewrite_manifests(job, std::nullopt, {}) : plan));

  const table::TableState table = job.load();
  if (!table::bool_property(table.metadata->properties, "gc.enabled", true)) return;
  if (const ExpiryPlan plan = plan_expiry(job, {}); plan.snapshots + plan.refs > 0) {
    if (applies) expire_snapshots(job, {});
    Treatment expiry{"expire_snapshots", "snapshot", std::ssize(table.metadata->snapshots),
                     std::ssize(table.metadata->snapshots) - plan.snapshots};
    for (const NamedFile& file : plan.files) expiry.freed_bytes += file.size;
    report(expiry);
  }
  if (const std::vector<storage::ListedFile> orphans = remove_orphan_files(job, {.dry_run = !applies});
      !orphans.empty()) {
    Treatment removal{"remove_orphan_files", "orphan file", std::ssize(orphans), 0};
    for (const storage::ListedFile& file : orphans) removal.freed_bytes += file.size;
    report(removal);
  }
}

}  // namespace bergy::maintain
