#include "server/maintenance/agenda.h"

#include <algorithm>
#include <unordered_set>

#include "bergy/spec/partition_spec.h"
#include "maintain/holds.h"
#include "maintain/move/copy_marks.h"

namespace bergy::server {
namespace {

using Partitions = std::unordered_set<PartitionKey, PartitionKeyHash>;

/// Where writers that change rows have been at work since that time, and so may be now. That also holds for
/// those that write to the database directly. The paused writer's own partitions are free: it has not begun
/// again, and its commit has most likely failed whoever else was writing there.
Partitions contested_partitions(maintain::Survey& survey, int64_t since_ms, const Occasion& occasion) {
  std::unordered_set<int64_t> changes;
  for (const auto& snapshot : survey.metadata().snapshots) {
    if (snapshot->timestamp_ms > since_ms && maintain::changes_stored_rows(*snapshot))
      changes.insert(snapshot.id());
  }
  Partitions contested;
  Partitions free;
  if (changes.empty()) return contested;
  survey.for_each_file([&](const DataFile& file, int64_t added_by) {
    if (changes.contains(added_by))
      (added_by == occasion.changing_snapshot_id ? free : contested).insert({file.spec_id, file.partition});
  });
  for (const PartitionKey& partition : free) contested.erase(partition);
  return contested;
}

}  // namespace

Agenda agenda_of(maintain::Survey& survey, const maintain::Sweeps& sweeps, int64_t waiting_ms, Claims& claims,
                 const Occasion& occasion, int64_t writer_timeout_ms) {
  Agenda agenda;
  // `bergy copy` goes on only with a copy that nothing else has committed to.
  if (maintain::is_reserve_copy(survey.metadata())) return agenda;
  const bool is_pause = !occasion.paused_client.empty();
  const auto moves_main_now = [&](const maintain::Need& need) {
    return need.due_ms <= survey.now && maintain::adds_snapshot(need.remedy);
  };
  std::vector<maintain::Need> needs = maintain::needs_of(survey, sweeps);
  if (std::ranges::any_of(needs, moves_main_now)) {
    const int64_t blocked_until_ms = std::max(claims.blocked_until(survey.job.name, occasion, waiting_ms),
                                              maintain::publication_awaited_until(survey.metadata()));
    if (blocked_until_ms > survey.now) {
      agenda.waiting_ms = waiting_ms > 0 ? waiting_ms : survey.now;
      agenda.due_ms = blocked_until_ms;
      std::erase_if(needs, moves_main_now);
    } else if (Partitions contested = contested_partitions(
                   survey, survey.now - (is_pause ? claims.memory_ms() : writer_timeout_ms), occasion);
               !contested.empty()) {
      survey.job.spares = [partitions = std::move(contested)](const DataFile& file) {
        return partitions.contains({file.spec_id, file.partition});
      };
      needs = maintain::needs_of(survey, sweeps);
      agenda.due_ms = survey.now + (writer_timeout_ms / 4);
    }
    // The claims that it has outwaited must stay outwaited until the work is done.
    if (std::ranges::any_of(needs, moves_main_now)) agenda.waiting_ms = waiting_ms;
  }
  for (maintain::Need& need : needs) {
    if (need.due_ms > survey.now) {
      agenda.due_ms = std::min(agenda.due_ms, need.due_ms);
    } else if (!is_pause || maintain::adds_snapshot(need.remedy)) {
      agenda.ready.push_back(std::move(need));
    }
  }
  return agenda;
}

}  // namespace bergy::server
