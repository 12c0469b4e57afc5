// Stages metadata with another path prefix, and lists what to copy, as rewrite_table_path does.
#include "maintain/move/copy.h"

#include <algorithm>

#include "base/csv_field.h"
#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/random.h"
#include "catalog/metadata_files.h"
#include "format/metadata/snapshot_index.h"
#include "maintain/move/mover.h"
#include "table/locations.h"

namespace bergy::maintain {
namespace {

/// Copies nothing: rewritten files wait in a folder, and a list says what goes where.
class StagingFolder final : public Destination {
 public:
  StagingFolder(const TablePathOptions& options, std::shared_ptr<FileIO> io, std::string folder,
                const FileSet& copied_before)
      : options_(options), io_(std::move(io)), folder_(std::move(folder)) {
    for (const auto& [key, file] : copied_before) copied_before_.insert(file.location);
  }

  std::string target_of(const std::string& location, FileRole /*role*/) const override {
    const std::string rest = relative(location);
    return formatted("{}{}{}", without_trailing_slashes(options_.target_prefix), rest.empty() ? "" : "/",
                     rest);
  }
  std::optional<int64_t> stored_size(const std::string& /*target*/) const override { return std::nullopt; }

  void store(const std::string& source, const std::string& target, FileRole role,
             std::string_view bytes) override {
    if (copied_before_.contains(source)) return;
    const std::string staged = formatted("{}/{}", folder_, relative(source));
    io_->remove(staged);
    io_->write_all(staged, bytes);
    carry(staged, target, role);
  }

  void carry(const std::string& source, const std::string& target, FileRole role) override {
    const std::scoped_lock lock(mutex_);
    if (copied_before_.contains(source) || !pairs_.emplace(source, target).second) return;
    result.manifests += role == FileRole::kManifest ? 1 : 0;
    result.delete_files += role == FileRole::kPositionDeletes ? 1 : 0;
  }

  std::string write_list() {
    std::string csv;
    for (const auto& [source, target] : pairs_)
      csv += formatted("{},{}\n", csv_field(source), csv_field(target));
    std::string location = folder_ + "/file-list";
    io_->remove(location);
    io_->write_all(location, csv);
    return location;
  }

  TablePathResult result;

 private:
  std::string relative(const std::string& location) const {
    if (auto rest = Location(options_.source_prefix).path_to(Location(location))) return std::move(*rest);
    throw InvalidInputError(
        formatted("{} does not start with the source_prefix {}", location, options_.source_prefix));
  }

  const TablePathOptions& options_;
  std::shared_ptr<FileIO> io_;
  std::string folder_;
  std::set<std::string> copied_before_;
  std::mutex mutex_;
  std::map<std::string, std::string> pairs_;
};

}  // namespace

TablePathResult rewrite_table_path(const Job& job, const TablePathOptions& options) {
  if (options.source_prefix.empty() || options.target_prefix.empty() ||
      options.source_prefix == options.target_prefix)
    throw InvalidInputError("source_prefix and target_prefix must be given, and differ");
  if (!options.staging_location.empty() &&
      Location::real(options.staging_location) == Location::real(options.source_prefix))
    throw InvalidInputError(
        "staging_location cannot be source_prefix: the table's own files would be replaced");
  const TableState current = job.load();
  std::vector<std::string> versions;
  for (const MetadataLogEntry& entry : current.metadata->metadata_log)
    versions.push_back(entry.metadata_file);
  versions.push_back(current.metadata_location);
  const auto find_version = [&](const std::string& name) {
    const auto found = std::ranges::find(versions, file_name_of(name), file_name_of);
    if (found == versions.end())
      throw NotFoundError(formatted("the metadata log of {} has no {}", current.name, name));
    return found;
  };
  const auto first =
      options.start_version.empty() ? versions.begin() : find_version(options.start_version) + 1;
  const auto last = options.end_version.empty() ? versions.end() - 1 : find_version(options.end_version);
  if (first > last + 1) throw InvalidInputError("start_version is newer than end_version");
  const auto read = [&](const std::string& location) {
    return catalog::read_table(current.name, location, current.io);
  };
  const TableState end = read(*last);
  const std::optional<TableState> start =
      options.start_version.empty() ? std::nullopt : std::optional(read(*(first - 1)));

  const auto earlier = start ? std::optional(SnapshotIndex(*start->metadata)) : std::nullopt;
  // Snapshots that have expired since the start may have lost their files. The record of progress is listed
  // under ids that no snapshot has.
  const auto is_still_there = [&, now = SnapshotIndex(*current.metadata)](const Snapshot& snapshot) {
    return now.contains(snapshot.snapshot_id) || !earlier->contains(snapshot.snapshot_id);
  };
  StagingFolder staging(
      options, current.io,
      options.staging_location.empty()
          ? formatted("{}/copy-table-staging-{}", table::metadata_folder(*current.metadata), random_uuid())
          : absolute_location(options.staging_location),
      start ? Inventory(job).files_of(*start, is_still_there) : FileSet());
  Mover mover(job, end, staging);
  // The key of an encrypted list must state its new size, which only rewriting it tells.
  mover.move_snapshots([&](const Snapshot& snapshot) {
    return earlier && earlier->contains(snapshot.snapshot_id) &&
           !(snapshot.key_id && is_still_there(snapshot));
  });
  for (auto version = first; version <= last; ++version) {
    if (version != last && !current.io->exists(*version)) continue;
    TableMetadata metadata = mover.moved_metadata(*read(*version).metadata);
    const auto move = [&](std::string& location) {
      location = staging.target_of(location, FileRole::kMetadata);
    };
    move(metadata.location);
    for (MetadataLogEntry& entry : metadata.metadata_log) move(entry.metadata_file);
    for (auto& [key, value] : metadata.properties) {
      if (std::ranges::count(kFolderProperties, key) > 0) move(value);
    }
    staging.store(*version, staging.target_of(*version, FileRole::kMetadata), FileRole::kMetadata,
                  catalog::encode_metadata(to_json(metadata), *version));
  }
  staging.result.latest_version = file_name_of(*last);
  staging.result.file_list_location = options.create_file_list ? staging.write_list() : "N/A";
  return staging.result;
}

}  // namespace bergy::maintain
