#include "sync/upkeep.h"

#include <arrow/memory_pool.h>
#include <malloc.h>

#include <algorithm>
#include <atomic>

#include "base/formatted.h"
#include "base/plural.h"
#include "base/properties.h"
#include "base/runtime/cache.h"
#include "base/runtime/machine.h"
#include "base/runtime/warnings.h"
#include "base/time/clock.h"
#include "bergy/engine/planning.h"
#include "bergy/engine/rewriting.h"
#include "bergy/engine/small_files.h"
#include "bergy/engine/writing.h"
#include "bergy/runtime.h"
#include "bergy/sync.h"
#include "sync/positions.h"

namespace bergy::syncing {
namespace {

/// Runs a step unless its time is yet to come, and puts it off after a failure.
bool attempt_step(const Identifier& table, std::string_view what, std::chrono::steady_clock::time_point& next,
                  const std::function<bool()>& step) {
  constexpr std::chrono::minutes kPauseAfterFailure{5};
  if (std::chrono::steady_clock::now() < next) return false;
  try {
    return step();
  } catch (const CancelledError&) {
    throw;
  } catch (const SupersededError&) {
    throw;
  } catch (const ConflictError&) {
    return false;  // Another writer was at the same files. The next commit brings another chance.
  } catch (const Error& error) {
    warn(formatted("the {} of {} has failed, and is put off for {} minutes: {}", what, table.to_string(),
                   kPauseAfterFailure.count(), error.what()));
    next = std::chrono::steady_clock::now() + kPauseAfterFailure;
    return false;
  }
}

/// The next commit waits for a compaction, so each is kept short.
MergeRules rules_between_commits(const TableMetadata& table, Pace pace) {
  // From this size on, a file reads about as fast as any larger one.
  constexpr int64_t kLargeBytes = int64_t{16} << 20;
  const int64_t target = integer_property(table.properties, "write.target-file-size-bytes", INT64_MAX, 1);
  MergeRules rules{.large_bytes = std::min(kLargeBytes, target / 2), .bytes_at_once = int64_t{128} << 20};
  if (pace == Pace::kBehind) {
    rules.fewest_files *= 4;
    // Each deleted row then costs the rewriting of two others, and not of six. But it stays in the index of
    // the keys, which is most of the sync's memory.
    constexpr int64_t kLargeIndexBytes = int64_t{192} << 20;
    if (cache::bytes_held() < kLargeIndexBytes) rules.deleted_share = 1.0 / 3;
  } else {
    // There is time to spare, and deleted rows slow every scan.
    rules.deleted_share = 0.1;
  }
  return rules;
}

SnapshotChange rewrite_of(const TableState& table, const std::vector<ScanTask>& tasks) {
  // The next batch is in memory too, and the index of the keys. The first limit bounds what is read ahead.
  constexpr int64_t kSyncMemory = int64_t{448} << 20;
  constexpr int64_t kWriterMemory = int64_t{64} << 20;
  const Runtime::Scope scope(Runtime::current().share({.limits = {.memory_limit = kSyncMemory}}));
  const Resources resources{.memory_limit = std::min(kWriterMemory, Runtime::current().write_memory())};
  const TableMetadata& metadata = *table.metadata;
  const Snapshot& start = *metadata.current_snapshot();
  SnapshotChange change{.intent = Intent::kRewrite,
                        .description = "the compaction",
                        .added_files = rewrite_group(table, tasks, {}, resources),
                        .read = ReadSet{start.snapshot_id}};
  for (const ScanTask& task : tasks) change.removed_files.push_back(task.file);
  // Newer equality deletes go on applying only within one partition spec.
  const auto keeps_spec = [&](const ScanTask& task) { return task.file.spec_id == metadata.default_spec_id; };
  if (metadata.format_version > 1 && std::ranges::all_of(tasks, keeps_spec)) {
    for (DataFile& file : change.added_files) file.data_sequence_number = start.sequence_number;
  }
  return change;
}

/// An expiry reads the manifests of all the snapshots, so it waits until a fair share of them can go.
bool is_expiry_due(const TableMetadata& table, const UpkeepRules& rules, int64_t snapshots_left) {
  constexpr std::chrono::milliseconds kDefaultAge = std::chrono::days(5);
  const int64_t count = std::ssize(table.snapshots);
  const int64_t share = std::max<int64_t>(32, count / 8);
  return rules.is_maintained && bool_property(table.properties, "gc.enabled", true) &&
         count - share >= std::max<int64_t>(rules.snapshots, snapshots_left) &&
         table.snapshots[share]->timestamp_ms < now_ms() - rules.history_ms.value_or(kDefaultAge.count());
}

}  // namespace

void release_memory_if_grown() {
  constexpr int64_t kGrowthWorthReleasing = int64_t{32} << 20;
  static std::atomic<int64_t> lowest = 0;  // Since the last release.
  // In a backlog the next batch needs the pages at once, and fetching them again is dear.
  constexpr int64_t kLeastPauseMs = 5000;
  static std::atomic<int64_t> released_at_ms = 0;
  const int64_t used = resident_bytes();
  if (used < lowest) lowest = used;
  if (used < lowest + kGrowthWorthReleasing || std::abs(now_ms() - released_at_ms) < kLeastPauseMs) return;
  released_at_ms = now_ms();
  arrow::default_memory_pool()->ReleaseUnused();
  malloc_trim(0);
  lowest = resident_bytes();
}

UpkeepRules Upkeep::Policies::recent(const Catalog& catalog, const Identifier& name,
                                     const TableMetadata& table) {
  return Clock::now() < next_reading_ ? upkeep_rules_of(table, inherited_) : current(catalog, name, table);
}

UpkeepRules Upkeep::Policies::current(const Catalog& catalog, const Identifier& name,
                                      const TableMetadata& table) {
  // The expiry warns of a namespace that may not be read, which is often enough.
  const Runtime::Scope quiet(Runtime::current().share({.on_warning = [](const std::string& /*text*/) {}}));
  inherited_ = inherited_policies(catalog, name);
  next_reading_ = Clock::now() + std::chrono::minutes(1);
  return upkeep_rules_of(table, inherited_);
}

Upkeep::Upkeep(const Fence& fence, const std::string& sync_name)
    : fence_(fence), copy_branch_(copy_branch(sync_name)) {}

int64_t Upkeep::run(const Catalog& catalog, const Identifier& name, bool is_fenced, Pace pace) {
  std::optional<Table> table = load_if_exists(catalog, name);
  Schedule& schedule = schedules_[name];
  // The copy will take the place of all that is in `main`.
  if (!table || table->refs().contains(copy_branch_)) {
    schedule.compactions_owed = 0;
    return 0;
  }
  if (pace == Pace::kAbreast && schedule.compactions_owed > 0) schedule.next_look = {};
  const bool has_compacted = attempt_step(name, "compaction", schedule.next_compaction,
                                          [&] { return compact(catalog, name, *table, is_fenced, pace); });
  if (pace == Pace::kBehind) {
    ++schedule.compactions_owed;
  } else if (schedule.compactions_owed > 0) {
    schedule.compactions_owed = has_compacted ? schedule.compactions_owed - 1 : 0;
  }
  const bool has_expired =
      attempt_step(name, "expiry", schedule.next_expiry, [&] { return expire(catalog, name, *table); });
  return (has_compacted ? 1 : 0) + (has_expired ? 1 : 0);
}

std::set<Identifier> Upkeep::owed_tables() const {
  std::set<Identifier> names;
  for (const auto& [name, schedule] : schedules_) {
    if (schedule.compactions_owed > 0) names.insert(name);
  }
  return names;
}

bool Upkeep::compact(const Catalog& catalog, const Identifier& name, Table& table, bool is_fenced,
                     Pace pace) {
  Schedule& schedule = schedules_[name];
  if (Clock::now() < schedule.next_look) return false;
  const TableState state = state_of(table);
  if (!schedule.policies.recent(catalog, name, *state.metadata).is_maintained) return false;
  const Clock::time_point began = Clock::now();
  const std::vector<ScanTask> all =
      plan_files(state, {.snapshot = state.metadata->current_snapshot(), .is_for_whole_files = true}).tasks;
  const std::vector<ScanTask> tasks =
      pick_files_to_merge(*state.metadata, all, rules_between_commits(*state.metadata, pace));
  if (tasks.empty()) {
    // Looking takes long in a table of many files, and so gets a tenth of the time at most.
    constexpr size_t kManyFiles = 256;
    if (all.size() >= kManyFiles) schedule.next_look = began + (10 * (Clock::now() - began));
    return false;
  }
  if (!schedule.policies.current(catalog, name, *state.metadata).is_maintained) return false;
  Transaction transaction = table.transaction();
  if (is_fenced) fence_.guard(transaction);
  const SnapshotChange change = rewrite_of(state, tasks);
  try {
    stage_snapshot(transaction, change);
    transaction.commit();
  } catch (const CommitUnknownError&) {
    throw;
  } catch (const Error&) {
    discard_files(state, change.added_files);
    throw;
  }
  return true;
}

bool Upkeep::expire(const Catalog& catalog, const Identifier& name, Table& table) {
  constexpr int64_t kSnapshotsThatSlowCommits = 3000;
  Schedule& schedule = schedules_[name];
  const std::shared_ptr<const TableMetadata> metadata = state_of(table).metadata;
  const int64_t count = std::ssize(metadata->snapshots);
  schedule.snapshots_left = std::min(schedule.snapshots_left, count);
  if (count >= kSnapshotsThatSlowCommits && !std::exchange(schedule.has_warned_of_history, true)) {
    warn(
        formatted("{} has {}, which slows every commit; its policy bergy.maintenance.keep-history says "
                  "for how long they are kept",
                  table.name(), count_of(count, "snapshot")));
  }
  const auto is_due = [&](const UpkeepRules& rules) {
    return is_expiry_due(*metadata, rules, schedule.snapshots_left);
  };
  if (!is_due(schedule.policies.recent(catalog, name, *metadata)) ||
      !is_due(schedule.policies.current(catalog, name, *metadata)))
    return false;
  Maintenance(table).expire_snapshots();
  schedule.snapshots_left = std::ssize(state_of(table).metadata->snapshots);
  return true;
}

}  // namespace bergy::syncing
