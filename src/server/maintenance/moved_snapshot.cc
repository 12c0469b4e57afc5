#include "server/maintenance/moved_snapshot.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "format/manifests/manifest_list.h"
#include "format/manifests/manifest_writer.h"
#include "table/commit/snapshots/manifest_merger.h"
#include "table/locations.h"

namespace bergy::server {
namespace {

/// What a snapshot adds to its parent.
struct Additions {
  /// Those that have nothing else, renumbered.
  std::vector<ManifestFile> manifests;
  /// The files from those that do, by spec and content.
  std::map<std::pair<int32_t, ManifestContent>, std::vector<DataFile>> merged_files;
};

/// A file, with the spec and the sequence number that decide which deletes apply to it, or it to which rows.
using FileKey = std::tuple<std::string, std::optional<int64_t>, int32_t, std::optional<int64_t>>;
/// The older files that a snapshot has carried into its own manifests.
using CarriedFiles = std::multiset<FileKey>;

FileKey file_key(const DataFile& file) {
  return {file.path, file.content_offset, file.spec_id, file.data_sequence_number};
}

/// Takes the manifest's live files out of `carried`. False if one is not there.
bool take_carried(const TableState& table, const ManifestFile& manifest, CarriedFiles& carried) {
  bool has_all = true;
  for_each_entry(table, manifest, {std::vector<int32_t>()}, [&](const ManifestEntry& entry) {
    has_all = has_all && (!entry.is_live() || !carried.extract(file_key(entry.file)).empty());
  });
  return has_all;
}

/// Whether the file depends on no other, and takes its numbers from the manifest list.
bool is_movable(const TableMetadata& metadata, const DataFile& file, const ManifestFile& renumbered) {
  // A rewrite may move rows to another spec, and so into or out of the reach of a partition's deletes.
  if (!file.is_data() && metadata.specs.size() > 1) return false;
  return file.content != FileContent::kPositionDeletes &&
         file.data_sequence_number == renumbered.sequence_number && !file.first_row_id;
}

/// Sorts the entries of one of the snapshot's own manifests. False if one of them cannot be moved.
bool take_additions(const TableState& table, ManifestFile renumbered, Additions& additions,
                    CarriedFiles& carried) {
  // Its files are written again if it has older ones too, which takes all their statistics.
  const bool is_merged = renumbered.existing_files_count != 0 || renumbered.deleted_files_count != 0;
  bool can_move = !is_merged || table::can_rewrite_manifests(*table.metadata, renumbered.spec_id);
  const auto options = is_merged ? ManifestReadOptions() : ManifestReadOptions{std::vector<int32_t>()};
  for_each_entry(table, renumbered, options, [&](ManifestEntry& entry) {
    if (entry.status != EntryStatus::kAdded) {
      can_move = can_move && is_merged;
      if (entry.is_live()) carried.insert(file_key(entry.file));
      return;
    }
    can_move = can_move && is_movable(*table.metadata, entry.file, renumbered);
    if (!is_merged) return;
    entry.file.data_sequence_number = entry.file.file_sequence_number = std::nullopt;
    additions.merged_files[{renumbered.spec_id, renumbered.content}].push_back(std::move(entry.file));
  });
  if (!is_merged) additions.manifests.push_back(std::move(renumbered));
  return can_move;
}

std::optional<Additions> additions_of(const TableState& table, const SnapshotMove& move,
                                      int64_t sequence_number) {
  std::multimap<std::string, ManifestFile> unlisted;
  for (const ManifestFile& manifest : load_manifests(table, move.old_parent)) {
    if (manifest.may_have_live_files()) unlisted.emplace(manifest.path, manifest);
  }
  Additions additions;
  CarriedFiles carried;
  for (ManifestFile& manifest : load_manifests(table, move.snapshot)) {
    if (!manifest.may_have_live_files()) continue;
    if (const auto kept = unlisted.find(manifest.path); kept != unlisted.end()) {
      unlisted.erase(kept);
      continue;
    }
    if (manifest.added_snapshot_id != move.snapshot.snapshot_id) return std::nullopt;
    manifest.sequence_number = manifest.min_sequence_number = sequence_number;
    manifest.first_row_id.reset();
    if (!take_additions(table, std::move(manifest), additions, carried)) return std::nullopt;
  }
  for (const auto& [path, manifest] : unlisted) {
    if (!take_carried(table, manifest, carried)) return std::nullopt;
  }
  return carried.empty() ? std::optional(std::move(additions)) : std::nullopt;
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

}  // namespace

std::shared_ptr<const Snapshot> moved_snapshot(const TableState& table, const SnapshotMove& move,
                                               std::vector<std::string>& written) {
  const TableMetadata& metadata = *table.metadata;
  const auto moved = std::make_shared<Snapshot>(move.snapshot);
  moved->sequence_number = metadata.format_version == 1 ? 0 : metadata.last_sequence_number + 1;
  std::optional<Additions> additions = additions_of(table, move, moved->sequence_number);
  if (!additions) return nullptr;

  const std::string folder = table::metadata_folder(metadata);
  std::vector<ManifestFile> manifests = std::move(additions->manifests);
  for (const auto& [kind, files] : additions->merged_files) {
    ManifestWriter writer(metadata, kind.first, kind.second, moved->snapshot_id);
    for (const DataFile& file : files) writer.add(file);
    EncodedManifest encoded = writer.finish(formatted("{}/{}-m0.avro", folder, random_uuid()));
    table.io->write_all(written.emplace_back(encoded.manifest.path), encoded.bytes);
    manifests.push_back(std::move(encoded.manifest));
  }
  std::ranges::copy_if(load_manifests(table, move.new_parent), std::back_inserter(manifests),
                       &ManifestFile::may_have_live_files);
  move_totals(moved->summary, move.old_parent, move.new_parent);
  moved->parent_snapshot_id = move.new_parent.snapshot_id;
  moved->timestamp_ms = table::next_timestamp_ms(metadata);
  moved->manifest_list = formatted("{}/snap-{}-0-{}.avro", folder, moved->snapshot_id, random_uuid());
  const std::string list = write_manifest_list(metadata, *moved, std::move(manifests));
  table.io->write_all(written.emplace_back(moved->manifest_list), list);
  return moved;
}

}  // namespace bergy::server
