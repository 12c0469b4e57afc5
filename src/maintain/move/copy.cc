#include "maintain/move/copy.h"

#include <algorithm>
#include <set>

#include "base/bytes/fingerprint.h"
#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "format/metadata/snapshot_index.h"
#include "maintain/move/mover.h"
#include "maintain/move/target_folder.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

constexpr const char* kCopyOf = "bergy.copy-of";
/// The copy's `last-updated-ms` when it was made. Any commit moves that on.
constexpr const char* kCopiedAt = "bergy.copied-at-ms";

class CopyFolder final : public TargetFolder {
 public:
  CopyFolder(const Job& job, const TableState& source, const TableState& target,
             std::set<std::string> added_since)
      : TargetFolder(source.metadata->location, target.io,
                     std::string(without_trailing_slashes(target.metadata->location))),
        job_(job),
        source_io_(source.io),
        added_since_(std::move(added_since)) {}

  std::string target_of(const std::string& location, FileRole role) const override {
    if (const auto rest = Location(source_folder_).path_to(Location(location)))
      return formatted("{}/{}", folder_, *rest);
    // Hive gives the files of all its partitions the same names, so two folders must never meet.
    const Fingerprint parent = fingerprint(Location(parent_of(location)).text());
    return formatted("{}/{}/{:016x}{:016x}/{}", folder_,
                     role <= FileRole::kEqualityDeletes ? "data" : "metadata", parent.high, parent.low,
                     file_name_of(location));
  }

  void carry(const std::string& source, const std::string& target, FileRole /*role*/) override {
    // An object appears only when it is whole; a local file may have been cut short.
    const std::optional<int64_t> stored = stored_size(target);
    const bool may_be_stale = added_since_.contains(source);
    if (stored && !may_be_stale && !is_local(target)) return;
    const auto input = source_io_->open(source, std::nullopt);
    if (stored == input->size() && (!may_be_stale || have_same_bytes(*input, *io_->open(target, stored))))
      return;
    if (sizes_.contains(target)) io_->remove(target);
    const auto output = io_->create(target);
    for (int64_t offset = 0; offset < input->size(); offset += kPieceBytes)
      output->write(piece_of(*input, offset));
    output->close();
    note(input->size());
  }

 private:
  static constexpr int64_t kPieceBytes = 8 << 20;

  std::string piece_of(InputFile& file, int64_t offset) const {
    job_.check_cancelled();
    std::string piece(std::min(kPieceBytes, file.size() - offset), '\0');
    file.read_at(offset, piece);
    return piece;
  }

  bool have_same_bytes(InputFile& one, InputFile& other) const {
    for (int64_t offset = 0; offset < one.size(); offset += kPieceBytes) {
      if (piece_of(one, offset) != piece_of(other, offset)) return false;
    }
    return true;
  }

  const Job& job_;
  std::shared_ptr<FileIO> source_io_;
  std::set<std::string> added_since_;
};

/// A copy takes any file that has the right name for the work of an earlier run.
void require_no_files(const TableState& copy) {
  for (const ListedFile& file : copy.io->list_tree(copy.metadata->location)) {
    // A run that died before it had made the table may have left a metadata file.
    if (Location(copy.metadata->location + "/metadata").contains(Location(file.location))) continue;
    throw InvalidInputError(
        formatted("a copy needs an empty folder, but {} holds {}", copy.metadata->location, file.location));
  }
}

/// Holds the name and the folder while the files are copied. Its one column makes every query on it fail.
TableState placeholder_for(const Job& target, const std::string& source_id, const std::string& location) {
  const auto transaction = table::Transaction::create(
      target.catalog, target.name,
      {.schema = {{{.name = "the_copy_is_not_finished", .type = types::boolean()}}},
       .properties = {{kCopyOf, source_id}},
       .location = location});
  if (!location.empty()) require_no_files(transaction->state());
  transaction->commit();
  return transaction->state();
}

void require_unchanged_copy(const TableState& copy, const std::string& source_id,
                            const std::string& location) {
  const TableMetadata& metadata = *copy.metadata;
  if (string_property(metadata.properties, kCopyOf, "") != source_id)
    throw AlreadyExistsError(formatted("table {} already exists, and is no copy of this one", copy.name));
  if (!is_unchanged_copy(metadata))
    throw InvalidInputError(
        formatted("{} has been changed since it was copied, and a new copy would undo that", copy.name));
  if (!location.empty() && Location(absolute_location(location)) != Location(metadata.location))
    throw InvalidInputError(formatted("{} lies in {} already", copy.name, metadata.location));
}

/// Having the snapshot is not enough: relocating the source renames its manifests and lists.
bool is_copied(const Snapshot& snapshot, const SnapshotIndex& copied, const Destination& folder) {
  const Snapshot* copy = copied.find(snapshot.snapshot_id);
  if (copy == nullptr) return false;
  if (!snapshot.manifest_list.empty())
    return copy->manifest_list == folder.target_of(snapshot.manifest_list, FileRole::kManifestList);
  std::vector<std::string> manifests;
  for (const std::string& path : snapshot.manifests)
    manifests.push_back(folder.target_of(path, FileRole::kManifest));
  return copy->manifests == manifests;
}

/// The files that the source has got since the last whole run. An imported one may have the name of a file
/// that has expired, and whose copy is still there.
std::set<std::string> files_added_since(const TableState& source, const TableMetadata& copy) {
  if (!copy.properties.contains(kCopiedAt)) return {};
  const SnapshotIndex copied(copy);
  std::set<std::string> manifests;
  std::set<std::string> files;
  for (const auto& snapshot : source.metadata->snapshots) {
    if (copied.contains(snapshot.id())) continue;
    for (const ManifestFile& manifest : load_manifests(source, *snapshot)) {
      const bool is_old = manifest.added_snapshot_id && copied.contains(*manifest.added_snapshot_id);
      if (is_old || !manifests.insert(manifest.path).second) continue;
      for_each_entry(source, manifest, {std::vector<int32_t>()}, [&](const ManifestEntry& entry) {
        const bool is_later = copy.format_version == 1
                                  ? !copied.contains(entry.snapshot_id)
                                  : entry.file.file_sequence_number > copy.last_sequence_number;
        if (is_later) files.insert(entry.file.path);
      });
    }
  }
  return files;
}

}  // namespace

bool is_unchanged_copy(const TableMetadata& table) {
  const auto copied_at = find_property(table.properties, kCopiedAt);
  return table.properties.contains(kCopyOf) &&
         (copied_at ? *copied_at == std::to_string(table.last_updated_ms) : table.snapshots.empty());
}

CopyResult copy_table(const Job& source, const Job& target, const std::string& location) {
  const TableState original = source.load();
  const std::string id =
      original.metadata->table_uuid.empty() ? original.metadata->location : original.metadata->table_uuid;
  std::optional<TableState> copy = target.catalog->find_table(target.name, nullptr);
  if (!copy) copy = placeholder_for(target, id, location);
  require_unchanged_copy(*copy, id, location);

  CopyFolder folder(source, original, *copy, files_added_since(original, *copy->metadata));
  const SnapshotIndex copied(*copy->metadata);
  Mover mover(source, original, folder);
  folder.result.snapshots =
      mover.move_snapshots([&](const Snapshot& snapshot) { return is_copied(snapshot, copied, folder); });
  TableMetadata next = standing_alone(
      folder.with_progress_of(original, mover.moved_metadata(*original.metadata)), copy->metadata->location);
  next.table_uuid = copy->metadata->table_uuid;
  next.properties.erase("gc.enabled");  // The copy borrows no file.
  next.properties[kCopyOf] = id;
  next.properties[kCopiedAt] = std::to_string(next.last_updated_ms);
  folder.sync();
  target.catalog->replace_metadata(target.name, *copy, next);
  return folder.result;
}

}  // namespace bergy::maintain
