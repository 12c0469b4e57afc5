#include "catalog/directory/version_files.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "table/commit/commit_loop.h"
#include "table/commit/owned_files.h"
#include "table/properties.h"

namespace bergy::catalog {
namespace {

// Each failure means that a writer deleted the version between our listing and our reading it.
constexpr int kLoadAttempts = 100;

/// With the folders above it, which a writer that died may have made and not synced.
void sync_folder(FileIO& io, std::string_view folder) {
  const std::string location = formatted("{}/", folder);
  io.sync({&location, 1}, "");
}

}  // namespace

std::vector<MetadataFileName> VersionFiles::list() const {
  std::vector<MetadataFileName> files = list_metadata_files(*io_, folder_ + "/metadata");
  std::erase_if(files, [](const MetadataFileName& file) { return !file.is_sequential; });
  return files;
}

std::string VersionFiles::location_of(std::string_view file) const {
  return formatted("{}/metadata/{}", folder_, file);
}

std::optional<TableState> VersionFiles::read_newest() const {
  for (int attempt = 1;; ++attempt) {
    const std::vector<MetadataFileName> versions = list();
    if (versions.empty()) return std::nullopt;
    try {
      return read_table(name_.to_string(), location_of(versions.back().name), io_);
    } catch (const NotFoundError&) {
      if (attempt == kLoadAttempts) throw;
    }
  }
}

TableState VersionFiles::publish(const std::optional<TableState>& base, const NextMetadata& next) const {
  const int64_t version = base ? metadata_version(base->metadata_location) + 1 : 1;
  const std::string_view extension = metadata_extension((base ? base->metadata : next.metadata)->properties);
  TableState table = {.name = name_.to_string(),
                      .metadata_location = location_of(formatted("v{}{}", version, extension)),
                      .metadata = next.metadata,
                      .io = io_};
  throw_if_cancelled();
  const FinishScope finish;
  if (!io_->publish_if_absent(table.metadata_location,
                              encode_metadata(to_json(*next.metadata), table.metadata_location))) {
    throw StaleBaseError(formatted("another writer published {}", table.metadata_location));
  }
  confirm(base, table);
  write_hint(version);
  if (!next.expired_files.empty()) remove_expired(table, next.expired_files);
  return table;
}

/// Steps 2 and 3 of the overview.
void VersionFiles::confirm(const std::optional<TableState>& base, const TableState& published) const {
  try {
    if (!base && !has_rival(published)) return sync_folder(*io_, folder_);
    if (base && (is_still_there(*base) || !is_dead_end(*base, published))) return;
  } catch (const Error& error) {
    throw CommitUnknownError(error.what());
  }
  table::remove_files(published, {&published.metadata_location, 1});
  throw StaleBaseError(formatted("{} had moved past {}", published.name, published.metadata_location));
}

/// Its name may have been taken again: by a table that was created after a drop, or by a writer as late as
/// this one, who is about to withdraw.
bool VersionFiles::is_still_there(const TableState& version) const {
  constexpr int64_t kHeadBytes = 512;
  const TableMetadata& known = *version.metadata;
  try {
    if (!bool_property(known.properties, "write.metadata.delete-after-commit.enabled", false)) {
      // Writers put these near the start, which saves parsing the file.
      const std::unique_ptr<InputFile> file = io_->open(version.metadata_location, std::nullopt);
      std::string head(std::min(file->size(), kHeadBytes), '\0');
      file->read_at(0, head);
      if (head.find(known.table_uuid) != std::string::npos &&
          head.find(std::to_string(known.last_updated_ms)) != std::string::npos)
        return true;
    }
    const auto found = read_table(version.name, version.metadata_location, io_).metadata;
    return found->table_uuid == known.table_uuid && found->last_updated_ms == known.last_updated_ms &&
           found->refs == known.refs;
  } catch (const NotFoundError&) {
    return false;
  }
}

bool VersionFiles::has_rival(const TableState& created) const {
  const std::vector<MetadataFileName> versions = list();
  return std::ranges::count(versions, std::optional<int64_t>(1), &MetadataFileName::version) > 1 ||
         (versions.size() > 1 &&
          catalog_.load_table(name_).metadata->table_uuid != created.metadata->table_uuid);
}

/// Whether no version is built on ours, or ever will be. Throws if that cannot be told.
bool VersionFiles::is_dead_end(const TableState& base, const TableState& published) const {
  const std::string& ours = published.metadata_location;
  const TableState current = catalog_.load_table(name_);
  // The version before the newest is never deleted as an old one, so the table was dropped.
  if (current.metadata_location == ours) return true;
  const TableMetadata& now = *current.metadata;
  if (now.table_uuid != base.metadata->table_uuid) return true;
  // Our name in the log proves nothing: it may be that of a version that was deleted.
  const auto& snapshots = published.metadata->snapshots;
  if (!snapshots.empty() && base.metadata->find_snapshot(snapshots.back().id()) == nullptr) {
    if (now.find_snapshot(snapshots.back().id()) != nullptr) return false;
    if (table::rules_out_expired_successor(*base.metadata, now)) return true;
  }
  throw CommitUnknownError(formatted("{} has moved past {}", published.name, ours));
}

void VersionFiles::write_hint(int64_t version) const {
  try {
    io_->replace(location_of(kVersionHintFile), std::to_string(version));
  } catch (const Error& error) {
    warn(formatted("the commit landed, but the version hint is behind: {}", error.what()));
  }
}

/// A version goes with all before it: `confirm` needs them to go oldest first, and their own removers may
/// be slow.
void VersionFiles::remove_expired(const TableState& published, const std::vector<std::string>& files) const {
  try {
    int64_t last = 0;
    for (const std::string& file : files) {
      const std::optional<int64_t> version = sequential_version(file);
      if (!version) {
        io_->remove(file);
      } else if (*version < metadata_version(published.metadata_location) - 1) {
        last = std::max(last, *version);
      }
    }
    const std::vector<MetadataFileName> versions = list();
    if (!is_still_there(published)) return;  // They may be those of a new table of this name.
    for (const MetadataFileName& file : versions) {
      if (file.version <= last) io_->remove(location_of(file.name));
    }
  } catch (const Error& error) {
    warn(formatted("the commit landed, but old metadata files are left behind: {}", error.what()));
  }
}

void VersionFiles::remove_all() const {
  const std::string folder = folder_ + "/metadata";
  std::vector<std::string> entries;
  for (const MetadataFileName& version : list()) entries.push_back(location_of(version.name));
  if (entries.empty()) return;
  for (const std::string& older : std::span(entries).first(entries.size() - 1)) io_->remove(older);
  sync_folder(*io_, folder);
  change_entry(*io_, entries.back(), false, formatted("{} was dropped", name_.to_string()),
               [&] { io_->remove(entries.back()); });
}

bool VersionFiles::belong_to(const TableMetadata& table) const {
  const std::vector<MetadataFileName> versions = list();
  if (versions.empty()) return false;
  const auto newest = read_table_if_whole(name_.to_string(), location_of(versions.back().name), io_);
  return newest && newest->metadata->table_uuid == table.table_uuid;
}

void change_entry(FileIO& io, const std::string& entry, bool is_to_exist, std::string_view outcome,
                  const std::function<void()>& change) {
  std::exception_ptr failure;
  try {
    change();
  } catch (const IoError&) {
    failure = std::current_exception();
  }
  try {
    if (!failure || (io.exists(entry) || io.exists(entry + "/")) == is_to_exist) {
      sync_folder(io, parent_of(entry));
      return;
    }
  } catch (const Error& error) {
    throw CommitUnknownError(formatted("cannot tell whether {}: {}", outcome, error.what()));
  }
  std::rethrow_exception(failure);
}

}  // namespace bergy::catalog
