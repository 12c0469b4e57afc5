#include "maintain/upkeep.h"

#include <algorithm>
#include <array>

#include "base/plural.h"
#include "base/units.h"
#include "maintain/cleanup/deletion.h"
#include "maintain/cleanup/expire.h"
#include "maintain/cleanup/old_metadata.h"
#include "maintain/cleanup/orphans.h"
#include "maintain/cures/daily_tags.h"
#include "maintain/cures/equality_deletes.h"
#include "maintain/cures/old_rows.h"
#include "maintain/cures/overlaps.h"
#include "maintain/cures/small_files.h"
#include "maintain/cures/stale_statistics.h"
#include "maintain/rewrite/rewrite.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

/// `carry_out` gives them their procedure.
using Steps = std::vector<UpkeepStep>;

/// So many manifests beyond the fewest possible slow planning enough to matter.
constexpr int64_t kSpareManifests = 10;

Steps rewrite_steps(std::string subject, const RewriteResult& result) {
  Steps steps;
  if (result.rewritten_files > 0)
    steps.push_back(
        {"", std::move(subject), result.rewritten_files, result.added_files, result.rewritten_bytes});
  if (result.removed_delete_files > 0) steps.push_back({"", "delete file", result.removed_delete_files, 0});
  return steps;
}

template <typename File>
void add_deletions(UpkeepStep& step, const std::vector<File>& files) {
  for (const File& file : files) {
    step.freed_bytes += file.size;
    step.deleted_files.push_back(file.location);
  }
  std::ranges::sort(step.deleted_files);
}

Steps removal_steps(std::string subject, const std::vector<ListedFile>& files) {
  if (files.empty()) return {};
  UpkeepStep removal{"", std::move(subject), std::ssize(files), 0};
  add_deletions(removal, files);
  return {removal};
}

Steps old_metadata_steps(Survey& survey, bool applies) {
  return removal_steps("old metadata file", remove_old_metadata(survey.job, !applies));
}

Steps old_row_steps(Survey& survey, bool applies) {
  if (!survey.policy.keep_rows_ms) return {};
  const OldRows old(survey);
  if (old.tasks.empty()) return {};
  const int64_t rows = applies ? delete_old_rows(survey, old) : count_old_rows(survey, old);
  return rows == 0 ? Steps() : Steps{{"", "old row", rows, 0}};
}

Steps conversion_steps(Survey& survey, bool applies) {
  const Conversion conversion = plan_conversion(survey);
  const int64_t files = std::ssize(conversion.files);
  if (files == 0) return {};
  if (applies) convert(survey, conversion);
  return {{"", "equality delete file", files, 0}};
}

Steps merge_steps(Survey& survey, bool /*applies*/) {
  return rewrite_steps("data file", merge_files(survey, pick_files_to_merge(survey.metadata(), survey.tasks(),
                                                                            merge_rules_of(survey))));
}

Steps compaction_steps(Survey& survey, bool applies) {
  RewriteOptions compaction = survey.rewrite_options();
  compaction.options.insert({{"delete-file-threshold", "8"},
                             {"remove-dangling-deletes", "true"},
                             {"partial-progress.enabled", "true"},
                             {"partial-progress.max-commits", "4"}});
  return rewrite_steps("data file", rewrite_data_files(survey.job, compaction, !applies));
}

Steps sort_steps(Survey& survey, bool applies) {
  return rewrite_steps("data file", sort_clusters(survey, clusters_worth_sorting(survey), !applies));
}

Steps position_delete_steps(Survey& survey, bool applies) {
  return rewrite_steps("delete file", rewrite_position_delete_files(survey.job, {}, !applies));
}

Steps small_manifest_steps(Survey& survey, bool /*applies*/) {
  return rewrite_steps("manifest", merge_small_manifests(survey.job));
}

Steps manifest_steps(Survey& survey, bool applies) {
  const RewriteResult plan = rewrite_manifests(survey.job, std::nullopt, {}, true);
  if (plan.rewritten_files <= plan.added_files + kSpareManifests) return {};
  return rewrite_steps("manifest", applies ? rewrite_manifests(survey.job, std::nullopt, {}) : plan);
}

Steps statistics_steps(Survey& survey, bool applies) {
  const std::vector<StaleStatistics> stale = find_stale_statistics(survey);
  if (stale.empty()) return {};
  if (applies) refresh(survey.job, stale);
  return {{"", "missing statistics file", std::ssize(stale), 0}};
}

Steps tag_steps(Survey& survey, bool applies) {
  if (survey.policy.daily_tags == 0) return {};
  table::Transaction transaction = survey.job.begin(survey.table);
  transaction.edit("the daily tags", [&](const TableState& table) {
    return daily_tag_updates(table, survey.policy, survey.now);
  });
  if (!transaction.has_changes()) return {};
  if (applies) transaction.commit();
  return {{"", "daily tag", count_daily_tags(survey.metadata()),
           count_daily_tags(*transaction.state().metadata)}};
}

Steps expiry_steps(Survey& survey, bool applies) {
  const ExpiryPlan plan = plan_expiry(survey.job, {});
  if (plan.snapshots + plan.refs == 0) return {};
  const int64_t snapshots = std::ssize(survey.metadata().snapshots);
  UpkeepStep expiry{"", "snapshot", snapshots, snapshots - plan.snapshots};
  add_deletions(expiry, applies ? expire_and_delete(survey.job, {}) : plan.files);
  return {expiry};
}

Steps orphan_steps(Survey& survey, bool applies) {
  const int64_t limit = survey.now - survey.policy.keep_orphans_ms.value_or(kOrphanAgeMs);
  std::vector<ListedFile> orphans =
      remove_orphan_files(survey.job, {.older_than_ms = limit, .dry_run = !applies});
  if (!applies && !orphans.empty()) {
    // An earlier step of the plan has these.
    std::set<std::string> taken;
    for (const ListedFile& file : remove_old_metadata(survey.job, true)) taken.insert(file.location);
    std::erase_if(orphans, [&](const ListedFile& file) { return taken.contains(file.location); });
  }
  return removal_steps("orphan file", orphans);
}

enum class Effect : uint8_t { kAddsSnapshot, kEditsMetadata, kDeletesFiles };

struct Procedure {
  std::string_view name;
  Effect effect;
  Steps (*run)(Survey& survey, bool applies);
};

/// In the order of Remedy.
constexpr auto kProcedures = std::to_array<Procedure>({
    {"remove_old_metadata", Effect::kDeletesFiles, old_metadata_steps},
    {"expire_rows", Effect::kAddsSnapshot, old_row_steps},
    {"convert_equality_deletes", Effect::kAddsSnapshot, conversion_steps},
    {"merge_small_files", Effect::kAddsSnapshot, merge_steps},
    {"rewrite_data_files", Effect::kAddsSnapshot, compaction_steps},
    {"sort_overlapping_files", Effect::kAddsSnapshot, sort_steps},
    {"rewrite_position_delete_files", Effect::kAddsSnapshot, position_delete_steps},
    {"merge_small_manifests", Effect::kAddsSnapshot, small_manifest_steps},
    {"rewrite_manifests", Effect::kAddsSnapshot, manifest_steps},
    {"refresh_statistics", Effect::kEditsMetadata, statistics_steps},
    {"tag_days", Effect::kEditsMetadata, tag_steps},
    {"expire_snapshots", Effect::kDeletesFiles, expiry_steps},
    {"remove_orphan_files", Effect::kDeletesFiles, orphan_steps},
});

const Procedure& procedure_for(Remedy remedy) { return kProcedures.at(static_cast<size_t>(remedy)); }

}  // namespace

std::string_view procedure_of(Remedy remedy) { return procedure_for(remedy).name; }

bool adds_snapshot(Remedy remedy) { return procedure_for(remedy).effect == Effect::kAddsSnapshot; }

std::vector<UpkeepStep> carry_out(Remedy remedy, Survey& survey, bool applies) {
  const Procedure& procedure = procedure_for(remedy);
  if (procedure.effect == Effect::kDeletesFiles && !collects_garbage(survey.job, survey.table)) return {};
  Steps steps = procedure.run(survey, applies);
  for (UpkeepStep& step : steps) step.procedure = procedure.name;
  return steps;
}

std::vector<UpkeepStep> maintain_table(const Job& job, const UpkeepOptions& options) {
  const Properties inherited = table::inherited_policies(*job.catalog, job.name);
  std::optional<Survey> survey(std::in_place, job, inherited);
  Steps all;
  if (!survey->policy.is_enabled) return all;
  // It runs seldom, so it takes the full rewrites, which leave nothing for the two merges.
  for (const Remedy remedy :
       {Remedy::kRemoveOldMetadata, Remedy::kExpireRows, Remedy::kConvertEqualityDeletes,
        Remedy::kRewriteDataFiles, Remedy::kSortOverlappingFiles, Remedy::kRewritePositionDeleteFiles,
        Remedy::kRewriteManifests, Remedy::kRefreshStatistics, Remedy::kTagDays, Remedy::kExpireSnapshots,
        Remedy::kRemoveOrphanFiles}) {
    const Steps steps = carry_out(remedy, *survey, options.apply);
    for (const UpkeepStep& step : steps) {
      all.push_back(step);
      if (options.on_step) options.on_step(step);
    }
    if (options.apply && !steps.empty()) survey.emplace(job, inherited);
  }
  return all;
}

}  // namespace bergy::maintain

namespace bergy {

std::string describe(const UpkeepStep& step) {
  std::string text = formatted("{} to {}", count_of(step.before, step.subject), step.after);
  if (step.rewritten_bytes > 0) text += ", rewriting " + describe_size(step.rewritten_bytes);
  if (step.freed_bytes > 0) text += ", freeing " + describe_size(step.freed_bytes);
  return text;
}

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
