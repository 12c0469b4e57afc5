#include "server/maintenance/rebase.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "maintain/survey.h"
#include "server/maintenance/moved_snapshot.h"
#include "table/commit/owned_files.h"
#include "table/commit/snapshots/summary.h"

namespace bergy::server {
namespace {

namespace update = table::update;

template <typename... Kinds>
bool is_one_of(const table::MetadataUpdate& change) {
  return (std::holds_alternative<Kinds>(change) || ...);
}

/// Maintenance changes no schema, spec or order, so these mean the same after it.
bool changes_layout(const table::MetadataUpdate& change) {
  return is_one_of<update::AddSchema, update::SetCurrentSchema, update::AddSpec, update::SetDefaultSpec,
                   update::AddSortOrder, update::SetDefaultSortOrder>(change);
}

/// A commit that adds a line of snapshots at the head of one branch, and no other history.
struct BranchStep {
  /// Oldest first.
  std::vector<const Snapshot*> snapshots;
  std::string branch;
};

std::optional<BranchStep> branch_step_of(const table::TableCommit& commit) {
  BranchStep step;
  const Snapshot* head = nullptr;
  for (const table::MetadataUpdate& change : commit.updates) {
    const Snapshot* last = step.snapshots.empty() ? nullptr : step.snapshots.back();
    if (const auto* added = std::get_if<update::AddSnapshot>(&change)) {
      const Snapshot& snapshot = *added->snapshot;
      // bergy's record of progress is tied to the parent, and bergy retries for as long as it takes.
      if (!snapshot.parent_snapshot_id ||
          (last != nullptr && snapshot.parent_snapshot_id != last->snapshot_id) || snapshot.key_id ||
          snapshot.summary.contains(table::summary_keys::kProgress))
        return std::nullopt;
      // A client's own rewrite of manifests adds nothing, and would be lost.
      if (snapshot.operation == "replace") return std::nullopt;
      step.snapshots.push_back(&snapshot);
    } else if (const auto* moved = std::get_if<update::SetSnapshotRef>(&change)) {
      // A tag names its snapshot by the id, which stays.
      if (moved->ref.is_tag) continue;
      if (last == nullptr || moved->ref.snapshot_id != last->snapshot_id ||
          (head != nullptr && moved->name != step.branch))
        return std::nullopt;
      step.branch = moved->name;
      head = last;
    } else if (!changes_layout(change) &&
               !is_one_of<update::SetProperties, update::RemoveProperties>(change)) {
      return std::nullopt;
    }
  }
  if (head == nullptr || head != step.snapshots.back()) return std::nullopt;
  return step;
}

/// Whether maintenance, and nothing else, keeps the step from landing as it is.
bool is_overtaken_by_upkeep(const BranchStep& step, const TableMetadata& metadata) {
  const Snapshot& snapshot = *step.snapshots.front();
  const Snapshot* head = metadata.snapshot_of_ref(step.branch);
  if (head == nullptr || metadata.find_snapshot(*snapshot.parent_snapshot_id) == nullptr) return false;
  if (head->snapshot_id == snapshot.parent_snapshot_id) {
    // On another branch than `main`, only its sequence number is taken.
    if (metadata.format_version == 1 || snapshot.sequence_number > metadata.last_sequence_number)
      return false;
    return std::ranges::all_of(metadata.snapshots, [&](const auto& other) {
      return other->sequence_number < snapshot.sequence_number || maintain::is_upkeep(*other);
    });
  }
  const std::vector<const Snapshot*> between =
      metadata.ancestry(head->snapshot_id, snapshot.parent_snapshot_id);
  return between.back()->parent_snapshot_id == snapshot.parent_snapshot_id &&
         std::ranges::all_of(between, [](const Snapshot* other) { return maintain::is_upkeep(*other); });
}

/// The commit's updates, with its snapshots on the branch's head. Nothing if one of them does more than add.
std::optional<table::MetadataUpdates> moved_to_head(TableState table, const BranchStep& step,
                                                    table::MetadataUpdates updates,
                                                    std::vector<std::string>& written) {
  const std::shared_ptr<const TableMetadata> base = table.metadata;
  const auto apply = [&](std::span<const table::MetadataUpdate> changes) {
    table.metadata = std::make_shared<TableMetadata>(table::apply_updates(table.metadata.get(), changes));
  };
  // The new manifests may be of a schema or a spec that comes with them.
  table::MetadataUpdates layout;
  std::ranges::copy_if(updates, std::back_inserter(layout), changes_layout);
  if (!layout.empty()) apply(layout);
  const Snapshot* old_parent = base->find_snapshot(step.snapshots.front()->parent_snapshot_id.value());
  const Snapshot* new_parent = base->snapshot_of_ref(step.branch);
  for (table::MetadataUpdate& change : updates) {
    auto* added = std::get_if<update::AddSnapshot>(&change);
    if (added == nullptr) continue;
    const Snapshot* sent = added->snapshot.get();
    added->snapshot = moved_snapshot(table, {*sent, *old_parent, *new_parent}, written);
    if (!added->snapshot) return std::nullopt;
    // For the next one's sequence number and row ids.
    if (sent != step.snapshots.back()) apply({&change, 1});
    old_parent = sent;
    new_parent = added->snapshot.get();
  }
  table.io->sync(written, base->location);
  return updates;
}

}  // namespace

Rebase::Rebase(Confinement& confinement, std::vector<table::TableCommit>& commits)
    : confinement_(confinement), commits_(commits), as_sent_(commits), written_(commits.size()) {}

void Rebase::adjust() {
  for (size_t i = 0; i < commits_.size(); ++i) {
    table::TableCommit& commit = commits_[i];
    take_back(i);
    const std::optional<BranchStep> step = commit.base ? branch_step_of(as_sent_[i]) : std::nullopt;
    if (!step || !is_overtaken_by_upkeep(*step, *commit.base->metadata)) continue;
    std::optional<table::MetadataUpdates> moved;
    try {
      confinement_.check_claims(commit.name, *commit.base);
      moved =
          moved_to_head(confinement_.confined(commit.name, *commit.base), *step, commit.updates, written_[i]);
    } catch (const CancelledError&) {
      throw;
    } catch (const Error&) {
      // The commit is then refused as any other that is behind.
    }
    if (!moved) {
      take_back(i);
      continue;
    }
    commit.updates = std::move(*moved);
    for (table::Requirement& requirement : commit.requirements) {
      if (requirement.kind == table::Requirement::Kind::kRefSnapshotId && requirement.text == step->branch &&
          requirement.id == step->snapshots.front()->parent_snapshot_id)
        requirement.id = commit.base->metadata->snapshot_of_ref(step->branch)->snapshot_id;
    }
  }
}

void Rebase::take_back(size_t index) {
  if (written_[index].empty()) return;
  table::TableCommit& commit = commits_[index];
  if (commit.base) table::remove_files(*commit.base, written_[index]);
  written_[index].clear();
  commit.updates = as_sent_[index].updates;
  commit.requirements = as_sent_[index].requirements;
}

void Rebase::note_landed() {
  for (size_t i = 0; i < commits_.size(); ++i) {
    if (written_[i].empty()) continue;
    const BranchStep step = branch_step_of(as_sent_[i]).value();
    for (const Snapshot* sent : step.snapshots) {
      // By its name and place, it can be no other snapshot's.
      if (parent_of(sent->manifest_list) == parent_of(written_[i].back()) &&
          file_name_of(sent->manifest_list).starts_with(formatted("snap-{}-", sent->snapshot_id)))
        table::remove_files(*commits_[i].base, {&sent->manifest_list, 1});
    }
  }
}

}  // namespace bergy::server
