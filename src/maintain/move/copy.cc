#include "maintain/move/copy.h"

#include <algorithm>
#include <format>
#include "catalog/moved.h"
#include "data/fingerprint.h"
#include "format/text.h"
#include "format/transforms.h"
#include "maintain/move/mover.h"
#include "storage/paths.h"
#include "table/clock.h"
#include "table/commit/metadata_update.h"
#include "table/properties.h"

namespace bergy::maintain {
namespace {

constexpr const char* kCopyOf = "bergy.copy-of";
/// The copy's `last-updated-ms` when it was made. Any commit moves that on.
constexpr const char* kCopiedAt = "bergy.copied-at-ms";

bool is_rewritten(FileRole role) {
  return role == FileRole::kPositionDeletes || role == FileRole::kManifest || role == FileRole::kManifestList;
}

std::string short_hash(std::string_view text) {
  return std::format("{:08x}", static_cast<uint32_t>(format::hash_bytes(text)));
}

/// A folder that may hold what an interrupted run has left.
class TargetFolder : public Destination {
 public:
  TargetFolder(std::string source_folder, std::shared_ptr<storage::FileIO> io, std::string folder)
      : source_folder_(std::move(source_folder)), io_(std::move(io)), folder_(std::move(folder)) {
    for (const storage::ListedFile& file : io_->list_tree(folder_)) sizes_[file.location] = file.size;
  }

  std::optional<int64_t> stored_size(const std::string& target) const override {
    const auto found = sizes_.find(target);
    return found != sizes_.end() && found->second > 0 ? std::optional(found->second) : std::nullopt;
  }

  /// All at once and durably, so that a file that is there is whole, also after a crash.
  void store(const std::string& /*source*/, const std::string& target, FileRole /*role*/,
             std::string_view bytes) override {
    if (storage::is_local(target)) {
      publish(target, bytes);
    } else {
      io_->replace(target, bytes);
    }
    note(std::ssize(bytes));
  }

  /// Earlier runs' files too, since a run that was killed has synced none.
  void sync() {
    std::vector<std::string> locations;
    for (const storage::ListedFile& file :
         storage::is_local(folder_) ? io_->list_tree(folder_) : std::vector<storage::ListedFile>())
      locations.push_back(file.location);
    io_->sync(locations, folder_);
  }

  CopyResult result;

 protected:
  void note(int64_t size) {
    const std::scoped_lock lock(mutex_);
    ++result.files;
    result.bytes += size;
  }

  std::string source_folder_;
  std::shared_ptr<storage::FileIO> io_;
  std::string folder_;
  std::unordered_map<std::string, int64_t> sizes_;
  std::mutex mutex_;

 private:
  void publish(const std::string& target, std::string_view bytes) const {
    if (sizes_.contains(target)) io_->remove(target);
    try {
      if (io_->publish_if_absent(target, bytes)) return;
    } catch (const CommitUnknownError& error) {
      throw IoError(error.what());  // No table names the file yet.
    }
    throw ConflictError(std::format("another run has written {} meanwhile", target));
  }
};

class CopyFolder final : public TargetFolder {
 public:
  CopyFolder(const Job& job, const table::TableState& source, const table::TableState& target)
      : TargetFolder(source.metadata->location, target.io,
                     std::string(storage::without_trailing_slashes(target.metadata->location))),
        job_(job),
        source_io_(source.io) {}

  std::string target_of(const std::string& location, FileRole role) const override {
    if (const auto rest = storage::relative_location(location, source_folder_))
      return std::format("{}/{}", folder_, *rest);
    // Hive gives the files of all its partitions the same names, so two folders must never meet.
    const data::Fingerprint parent =
        data::fingerprint(storage::comparable_location(storage::parent_of(location)));
    return std::format("{}/{}/{:016x}{:016x}/{}", folder_,
                       role <= FileRole::kEqualityDeletes ? "data" : "metadata", parent.high, parent.low,
                       storage::file_name_of(location));
  }

  void carry(const std::string& source, const std::string& target, FileRole /*role*/) override {
    constexpr int64_t kPieceBytes = 8 << 20;
    // An object appears only when it is whole; a local file may have been cut short.
    const std::optional<int64_t> stored = stored_size(target);
    if (stored && !storage::is_local(target)) return;
    const auto input = source_io_->open(source, std::nullopt);
    if (stored == input->size()) return;
    if (sizes_.contains(target)) io_->remove(target);
    const auto output = io_->create(target);
    std::string piece;
    for (int64_t offset = 0; offset < input->size(); offset += kPieceBytes) {
      job_.check_cancelled();
      piece.resize(std::min(kPieceBytes, input->size() - offset));
      input->read_at(offset, piece);
      output->write(piece);
    }
    output->close();
    note(input->size());
  }

 private:
  const Job& job_;
  std::shared_ptr<storage::FileIO> source_io_;
};

/// The files are there already. Those that change get new names, so that the table is whole until the swap.
class RelocatedFolder final : public TargetFolder {
 public:
  using TargetFolder::TargetFolder;

  std::string target_of(const std::string& location, FileRole role) const override {
    const auto rest = storage::relative_location(location, source_folder_);
    std::string path = rest ? std::format("{}/{}", folder_, *rest) : location;
    if (!is_rewritten(role)) return path;
    return std::format("{}/{}-{}", rest ? std::string(storage::parent_of(path)) : folder_ + "/metadata",
                       short_hash(folder_), storage::file_name_of(path));
  }

  void carry(const std::string& /*source*/, const std::string& target, FileRole /*role*/) override {
    if (storage::is_within(target, folder_) && !sizes_.contains(target))
      throw NotFoundError(std::format("the folder is not whole: it lacks {}", target));
  }
};

format::TableMetadata standing_alone(format::TableMetadata metadata, const std::string& location) {
  metadata.location = location;
  for (const std::string_view key : kFolderProperties) metadata.properties.erase(std::string(key));
  metadata.last_updated_ms = table::next_timestamp_ms(metadata);
  metadata.metadata_log.clear();
  return metadata;
}

/// Holds the name and the folder while the files are copied. Its one column makes every query on it fail.
table::TableState placeholder_for(const Job& target, const std::string& source_id,
                                  const std::string& location) {
  const auto transaction = table::Transaction::create(
      target.catalog, target.name,
      {.schema = {{{.name = "the_copy_is_not_finished", .type = types::boolean()}}},
       .properties = {{kCopyOf, source_id}},
       .location = location});
  transaction->commit();
  return transaction->state();
}

void require_unchanged_copy(const table::TableState& copy, const std::string& source_id,
                            const std::string& location) {
  const format::TableMetadata& metadata = *copy.metadata;
  if (table::string_property(metadata.properties, kCopyOf, "") != source_id)
    throw AlreadyExistsError(std::format("table {} already exists, and is no copy of this one", copy.name));
  const auto copied_at = table::find_property(metadata.properties, kCopiedAt);
  if (copied_at ? *copied_at != std::to_string(metadata.last_updated_ms) : !metadata.snapshots.empty())
    throw InvalidInputError(
        std::format("{} has been changed since it was copied, and a new copy would undo that", copy.name));
  if (!location.empty() && storage::comparable_location(storage::absolute_location(location)) !=
                               storage::comparable_location(metadata.location))
    throw InvalidInputError(std::format("{} lies in {} already", copy.name, metadata.location));
}

/// Having the snapshot is not enough: relocating the source renames its manifests and lists.
bool is_copied(const Snapshot& snapshot, const format::TableMetadata& copy, const Destination& folder) {
  const Snapshot* twin = copy.find_snapshot(snapshot.snapshot_id);
  if (twin == nullptr) return false;
  if (!snapshot.manifest_list.empty())
    return twin->manifest_list == folder.target_of(snapshot.manifest_list, FileRole::kManifestList);
  std::vector<std::string> manifests;
  for (const std::string& path : snapshot.manifests)
    manifests.push_back(folder.target_of(path, FileRole::kManifest));
  return twin->manifests == manifests;
}

}  // namespace

CopyResult copy_table(const Job& source, const Job& target, const std::string& location) {
  const table::TableState original = source.load();
  const std::string id =
      original.metadata->table_uuid.empty() ? original.metadata->location : original.metadata->table_uuid;
  std::optional<table::TableState> copy = target.catalog->find_table(target.name, nullptr);
  if (!copy) copy = placeholder_for(target, id, location);
  require_unchanged_copy(*copy, id, location);

  CopyFolder folder(source, original, *copy);
  std::vector<const Snapshot*> snapshots;
  for (const auto& snapshot : original.metadata->snapshots) {
    if (!is_copied(*snapshot, *copy->metadata, folder)) snapshots.push_back(snapshot.get());
  }
  Mover mover(source, original, folder);
  mover.move_snapshots(snapshots);
  format::TableMetadata next =
      standing_alone(mover.moved_metadata(*original.metadata), copy->metadata->location);
  next.table_uuid = copy->metadata->table_uuid;
  next.properties.erase("gc.enabled");  // The copy borrows no file.
  next.properties[kCopyOf] = id;
  next.properties[kCopiedAt] = std::to_string(next.last_updated_ms);
  folder.sync();
  target.catalog->replace_metadata(target.name, *copy, next);
  folder.result.snapshots = std::ssize(snapshots);
  return folder.result;
}

bool relocate(const Job& job) {
  const table::TableState table = job.load();
  const std::shared_ptr<storage::FileIO> io = catalog::io_if_moved(table);
  if (!io) return false;
  const std::string location = catalog::folder_of_metadata_file(table.metadata_location);
  RelocatedFolder folder(table.metadata->location, io, location);
  Mover mover(job, table, folder);
  std::vector<const Snapshot*> snapshots;
  for (const auto& snapshot : table.metadata->snapshots) snapshots.push_back(snapshot.get());
  mover.move_snapshots(snapshots);
  const format::TableMetadata next = standing_alone(mover.moved_metadata(*table.metadata), location);
  folder.sync();
  job.catalog->replace_metadata(job.name, table, next);
  return true;
}

}  // namespace bergy::maintain
