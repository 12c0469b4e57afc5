#include "server/maintenance/rebase.h"

#include <algorithm>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "format/manifests/manifest_list.h"
#include "maintain/survey.h"
#include "table/commit/owned_files.h"
#include "table/commit/snapshots/summary.h"
#include "table/locations.h"

namespace bergy::server {
namespace {

/// A commit that does nothing but add one snapshot at the head of a branch.
struct BranchStep {
  const Snapshot* snapshot = nullptr;
  std::string branch;
};

std::optional<BranchStep> branch_step_of(const table::TableCommit& commit) {
  BranchStep step;
  for (const table::MetadataUpdate& change : commit.updates) {
    const auto* added = std::get_if<table::update::AddSnapshot>(&change);
    const auto* moved = std::get_if<table::update::SetSnapshotRef>(&change);
    if (added != nullptr && step.snapshot == nullptr) {
      step.snapshot = added->snapshot.get();
    } else if (moved != nullptr && step.snapshot != nullptr && step.branch.empty() && !moved->ref.is_tag &&
               moved->ref.snapshot_id == step.snapshot->snapshot_id) {
      step.branch = moved->name;
    } else if (!std::holds_alternative<table::update::SetProperties>(change)) {
      return std::nullopt;
    }
  }
  // bergy's record of progress is tied to the parent, and bergy retries for as long as it takes.
  if (step.branch.empty() || !step.snapshot->parent_snapshot_id || step.snapshot->key_id ||
      step.snapshot->summary.contains(table::summary_keys::kProgress))
    return std::nullopt;
  return step;
}

/// Whether maintenance, and nothing else, keeps the step from landing as it is.
bool is_overtaken_by_upkeep(const BranchStep& step, const TableMetadata& metadata) {
  const Snapshot& snapshot = *step.snapshot;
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

/// Whether all its entries are new, depend on no other file, and take their numbers from the manifest list.
bool only_adds(const TableState& table, const ManifestFile& renumbered) {
  // A rewrite may move rows to another spec, and so into or out of the reach of a partition's deletes.
  if (renumbered.content == ManifestContent::kDeletes && table.metadata->specs.size() > 1) return false;
  bool adds = true;
  for_each_entry(table, renumbered, {std::vector<int32_t>()}, [&](const ManifestEntry& entry) {
    adds = adds && entry.status == EntryStatus::kAdded &&
           entry.file.content != FileContent::kPositionDeletes &&
           entry.file.data_sequence_number == renumbered.sequence_number && !entry.file.first_row_id;
  });
  return adds;
}

/// The snapshot's own manifests, renumbered. Nothing unless it has kept all its parent's as they are.
std::optional<std::vector<ManifestFile>> added_manifests(const TableState& table, const Snapshot& snapshot,
                                                         int64_t sequence_number) {
  std::multiset<std::string> inherited;
  for (const ManifestFile& manifest :
       load_manifests(table, *table.metadata->find_snapshot(*snapshot.parent_snapshot_id))) {
    if (manifest.may_have_live_files()) inherited.insert(manifest.path);
  }
  std::vector<ManifestFile> added;
  for (ManifestFile& manifest : load_manifests(table, snapshot)) {
    if (!manifest.may_have_live_files()) continue;
    if (const auto kept = inherited.find(manifest.path); kept != inherited.end()) {
      inherited.erase(kept);
      continue;
    }
    if (manifest.added_snapshot_id != snapshot.snapshot_id) return std::nullopt;
    manifest.sequence_number = manifest.min_sequence_number = sequence_number;
    manifest.first_row_id.reset();
    if (!only_adds(table, manifest)) return std::nullopt;
    added.push_back(std::move(manifest));
  }
  return inherited.empty() ? std::optional(std::move(added)) : std::nullopt;
}

void move_totals(Properties& summary, const Snapshot& old_parent, const Snapshot& new_parent) {
  for (const auto& [name, stated] : properties_under(summary, "total-")) {
    const std::string key = "total-" + name;
    const auto total_of = [&](const Snapshot& snapshot) {
      return parse_integer(string_property(snapshot.summary, key, ""));
    };
    const std::optional<int64_t> own = parse_integer(stated);
    summary.erase(key);
    if (!own || !total_of(old_parent) || !total_of(new_parent)) continue;
    const Int128 total = Int128{*own} - *total_of(old_parent) + *total_of(new_parent);
    if (total >= 0 && total <= INT64_MAX) summary[key] = std::to_string(static_cast<int64_t>(total));
  }
}

/// Null if the step does more than add.
std::shared_ptr<const Snapshot> moved_to_head(const TableState& table, const BranchStep& step) {
  const TableMetadata& metadata = *table.metadata;
  const Snapshot& head = *metadata.snapshot_of_ref(step.branch);
  const auto moved = std::make_shared<Snapshot>(*step.snapshot);
  moved->sequence_number = metadata.format_version == 1 ? 0 : metadata.last_sequence_number + 1;
  std::optional<std::vector<ManifestFile>> manifests =
      added_manifests(table, *step.snapshot, moved->sequence_number);
  if (!manifests) return nullptr;
  std::ranges::copy_if(load_manifests(table, head), std::back_inserter(*manifests),
                       &ManifestFile::may_have_live_files);
  move_totals(moved->summary, *metadata.find_snapshot(*moved->parent_snapshot_id), head);
  moved->parent_snapshot_id = head.snapshot_id;
  moved->timestamp_ms = table::next_timestamp_ms(metadata);
  moved->manifest_list =
      formatted("{}/snap-{}-0-{}.avro", table::metadata_folder(metadata), moved->snapshot_id, random_uuid());
  table.io->write_all(moved->manifest_list, write_manifest_list(metadata, *moved, std::move(*manifests)));
  table.io->sync({&moved->manifest_list, 1}, metadata.location);
  return moved;
}

}  // namespace

Rebase::Rebase(Confinement& confinement, std::vector<table::TableCommit>& commits)
    : confinement_(confinement), commits_(commits), as_sent_(commits), lists_(commits.size()) {}

void Rebase::adjust() {
  for (size_t i = 0; i < commits_.size(); ++i) {
    table::TableCommit& commit = commits_[i];
    if (!lists_[i].empty()) {
      if (commit.base) table::remove_files(*commit.base, {&lists_[i], 1});
      lists_[i].clear();
      commit.updates = as_sent_[i].updates;
      commit.requirements = as_sent_[i].requirements;
    }
    const std::optional<BranchStep> step = commit.base ? branch_step_of(as_sent_[i]) : std::nullopt;
    if (!step || !is_overtaken_by_upkeep(*step, *commit.base->metadata)) continue;
    std::shared_ptr<const Snapshot> moved;
    try {
      confinement_.check_claims(commit.name, *commit.base);
      moved = moved_to_head(confinement_.confined(commit.name, *commit.base), *step);
    } catch (const CancelledError&) {
      throw;
    } catch (const Error&) {
      // The commit is then refused as any other that is behind.
    }
    if (!moved) continue;
    lists_[i] = moved->manifest_list;
    for (table::MetadataUpdate& change : commit.updates) {
      if (auto* added = std::get_if<table::update::AddSnapshot>(&change)) added->snapshot = moved;
    }
    for (table::Requirement& requirement : commit.requirements) {
      if (requirement.kind == table::Requirement::Kind::kRefSnapshotId && requirement.text == step->branch &&
          requirement.id == step->snapshot->parent_snapshot_id)
        requirement.id = moved->parent_snapshot_id;
    }
  }
}

void Rebase::note_landed() {
  for (size_t i = 0; i < commits_.size(); ++i) {
    if (lists_[i].empty()) continue;
    const Snapshot& sent = *branch_step_of(as_sent_[i])->snapshot;
    // By its name and place, it can be no other snapshot's.
    if (parent_of(sent.manifest_list) == parent_of(lists_[i]) &&
        file_name_of(sent.manifest_list).starts_with(formatted("snap-{}-", sent.snapshot_id)))
      table::remove_files(*commits_[i].base, {&sent.manifest_list, 1});
  }
}

}  // namespace bergy::server
