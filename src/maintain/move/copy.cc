#include "maintain/move/copy.h"

#include <algorithm>
#include <set>

#include "base/bytes/fingerprint.h"
#include "base/errors.h"
#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/warnings.h"
#include "catalog/ownership/named_files.h"
#include "catalog/ownership/registration.h"
#include "catalog/ownership/written_files.h"
#include "format/encryption/file_key.h"
#include "format/metadata/snapshot_index.h"
#include "maintain/move/copied_policies.h"
#include "maintain/move/copy_marks.h"
#include "maintain/move/kept_history.h"
#include "maintain/move/mover.h"
#include "maintain/move/target_folder.h"
#include "table/evolve/catalog_rules.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

class CopyFolder final : public TargetFolder {
 public:
  CopyFolder(const Job& job, const TableState& source, const TableState& target,
             std::set<std::string> added_since, std::set<std::string> kept)
      : TargetFolder(source.metadata->location, target.io,
                     std::string(without_trailing_slashes(target.metadata->location))),
        job_(job),
        source_io_(source.io),
        added_since_(std::move(added_since)),
        kept_(std::move(kept)) {}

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
    if (stored && kept_.contains(target)) {
      throw InvalidInputError(formatted(
          "{} has the name of an earlier file, which only the copy still has. To give up the copy's "
          "older snapshots, use `options.prune`",
          source));
    }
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
  /// Files of the copy that must not be overwritten.
  std::set<std::string> kept_;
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
TableState placeholder_for(const Job& target, const TableMetadata& source, Properties properties,
                           const std::string& location) {
  const Properties rules = target.catalog->route(target.name).catalog.table_rules();
  table::check_arriving_table(rules, target.name, source);
  // Otherwise it would get the catalog's default key, which cannot be changed.
  if (table::encrypts_new_tables(rules))
    properties[std::string(kKeyIdProperty)] = string_property(source.properties, kKeyIdProperty, "");
  create_namespace_if_missing(*target.catalog, target.name.parent);
  const auto transaction =
      table::Transaction::create(target.catalog, target.name,
                                 {.schema = {{{.name = kPlaceholderColumn, .type = types::boolean()}}},
                                  .properties = std::move(properties),
                                  .location = location});
  if (!location.empty()) require_no_files(transaction->state());
  transaction->commit();
  return transaction->state();
}

/// The properties that say what the copy is. `present` is null for a new one.
Properties marks_for(const TableMetadata& source, const TableMetadata* present, const CopyRules& rules) {
  Properties marks{{kCopyOf, catalog::identity_of(source)}};
  if (!rules.backup_of.empty() && !is_backup(source)) {
    marks[kBackupOf] = rules.backup_of;
  } else if (present != nullptr && is_backup(*present)) {
    marks[kBackupOf] = present->properties.at(kBackupOf);
  } else if (is_reserve_copy(source)) {
    marks[kIsRestored] = "true";
  }
  return marks;
}

void require_unchanged_copy(const TableState& copy, const TableMetadata& source,
                            const std::string& location) {
  const TableMetadata& metadata = *copy.metadata;
  // A table that was restored from a backup goes on being backed up there.
  const bool was_restored = source.properties.contains(kIsRestored) && is_copy_of(source, metadata);
  if (!is_copy_of(metadata, source) && !was_restored)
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

/// The key of a list states its size, which in the copy is not the source's.
void keep_keys_of_copied_lists(TableMetadata& next, const TableMetadata& source, const TableMetadata& copy,
                               const Destination& folder) {
  if (copy.encryption_keys.empty()) return;
  const SnapshotIndex copied(copy);
  for (const auto& snapshot : source.snapshots) {
    const auto kept = copy.encryption_keys.find(snapshot->key_id.value_or(""));
    if (kept != copy.encryption_keys.end() && is_copied(*snapshot, copied, folder))
      next.encryption_keys[kept->first] = kept->second;
  }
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

/// Only a file that was imported can have the name of another.
std::set<std::string> files_at_risk(const TableMetadata& source, const TableState& copy) {
  std::set<std::string> files;
  if (catalog::has_imported_files(source))
    catalog::for_each_file(copy, catalog::Reach::kNeeded,
                           [&](const std::string& file) { files.insert(file); });
  return files;
}

bool says_the_same(TableMetadata next, const TableMetadata& copy) {
  next.last_updated_ms = copy.last_updated_ms;
  next.properties[kCopiedAt] = std::to_string(copy.last_updated_ms);
  return to_json(next) == to_json(copy);
}

/// Adds to `total` what it has copied, also if it fails.
void copy_version(const Job& source, const TableState& original, const Job& target, const TableState& copy,
                  const CopyRules& rules, CopyResult& total) {
  const Properties marks = marks_for(*original.metadata, copy.metadata.get(), rules);
  const bool keeps_history = (marks.contains(kBackupOf) || !rules.backup_of.empty()) && !rules.prunes;
  if (keeps_history || (!rules.prunes && !is_copy_of(*copy.metadata, *original.metadata)))
    require_not_behind(original, copy);
  CopyFolder folder(source, original, copy, files_added_since(original, *copy.metadata),
                    keeps_history ? files_at_risk(*original.metadata, copy) : std::set<std::string>());
  const auto count_files = [&] {
    total.files += folder.result.files;
    total.bytes += folder.result.bytes;
  };
  const SnapshotIndex copied(*copy.metadata);
  Mover mover(source, original, folder);
  TableMetadata next;
  try {
    total.snapshots =
        mover.move_snapshots([&](const Snapshot& snapshot) { return is_copied(snapshot, copied, folder); });
    next = standing_alone(folder.with_progress_of(original, mover.moved_metadata(*original.metadata)),
                          copy.metadata->location);
  } catch (const Error&) {
    count_files();
    throw;
  }
  count_files();
  keep_keys_of_copied_lists(next, *original.metadata, *copy.metadata, folder);
  if (keeps_history) keep_history(next, copy);
  next.table_uuid = copy.metadata->table_uuid;
  next.properties.erase("gc.enabled");  // The copy borrows no file.
  next.properties.erase(kBackupOf);
  next.properties.erase(kIsRestored);
  next.properties = overlaid(std::move(next.properties), marks);
  const Properties shields = shield_from_policies(next, source, *original.metadata, target);
  next.properties[kCopiedAt] = std::to_string(next.last_updated_ms);
  if (total.files == 0 && says_the_same(next, *copy.metadata)) return;
  folder.sync();
  target.catalog->replace_metadata(target.name, copy, next);
  total.has_changed = true;
  for (const auto& [key, value] : shields) {
    if (copy.metadata->properties.contains(key)) continue;
    warn(
        formatted("{} has got the property '{}' = '{}', since its namespace's policies would delete what its "
                  "original kept. To follow them, unset it",
                  copy.name, key, value));
  }
}

/// The same table as it is now, if it has let go of files that `read` needs, as an expiry does.
std::optional<TableState> after_expiry(const Job& source, const TableState& read) {
  std::optional<TableState> now = source.catalog->find_table(source.name, &read);
  if (!now || catalog::identity_of(*now->metadata) != catalog::identity_of(*read.metadata))
    return std::nullopt;
  const SnapshotIndex left(*now->metadata);
  const auto is_expired = [&](const ListedSnapshot& snapshot) { return !left.contains(snapshot.id()); };
  const auto is_replaced = [&](const StatisticsFile& file) {
    return std::ranges::count(now->metadata->statistics, file.path, &StatisticsFile::path) == 0;
  };
  const bool has_lost = std::ranges::any_of(read.metadata->snapshots, is_expired) ||
                        std::ranges::any_of(read.metadata->statistics, is_replaced);
  return has_lost ? now : std::nullopt;
}

TableState load_source(const Job& source) {
  TableState table;
  try {
    table = source.load();
  } catch (const NotFoundError&) {
    rethrow_with_context("in the source catalog " + catalog_name_of(source));
  }
  if (is_unfinished_copy(*table.metadata))
    throw InvalidInputError(formatted("{} is itself a copy that was never finished", table.name));
  return table;
}

}  // namespace

bool create_namespace_if_missing(table::Catalog& catalog, const Namespace& name,
                                 const Properties& properties) {
  // The right to create a table need not bring that to ask after its namespace.
  if (name.levels.empty() || !unless_forbidden([&] { return !catalog.namespace_exists(name); })) return false;
  create_namespace_if_missing(catalog, Namespace(std::vector(name.levels.begin(), name.levels.end() - 1)));
  try {
    catalog.create_namespace(name, properties);
  } catch (const AlreadyExistsError&) {
    // Another run has just done the same.
  }
  return true;
}

std::string catalog_name_of(const Job& job) {
  const bool is_qualified = job.catalog->route(job.name).name != job.name;
  return is_qualified ? job.name.parent.levels.front() : job.catalog->name();
}

CopyResult copy_table(const Job& source, const Job& target, const std::string& location,
                      const CopyRules& rules) {
  constexpr int kMostAttempts = 20;
  TableState original = load_source(source);
  std::optional<TableState> copy = target.catalog->find_table(target.name, nullptr);
  if (!copy)
    copy =
        placeholder_for(target, *original.metadata, marks_for(*original.metadata, nullptr, rules), location);
  require_unchanged_copy(*copy, *original.metadata, location);
  if (!table::keeps_its_key(*copy->metadata, *original.metadata)) {
    table::require_key_by_rules(target.catalog->route(target.name).catalog.table_rules(), target.name,
                                *original.metadata);
  }
  CopyResult total;
  for (int attempt = 1;; ++attempt) {
    try {
      copy_version(source, original, target, *copy, rules, total);
      return total;
    } catch (const Error& error) {
      const bool lacks_file = dynamic_cast<const NotFoundError*>(&error) != nullptr ||
                              dynamic_cast<const CorruptFileError*>(&error) != nullptr;
      std::optional<TableState> newer =
          lacks_file && attempt < kMostAttempts ? after_expiry(source, original) : std::nullopt;
      if (!newer) throw;
      original = std::move(*newer);
    }
  }
}

}  // namespace bergy::maintain
