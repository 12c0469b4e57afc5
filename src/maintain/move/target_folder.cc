#include "maintain/move/target_folder.h"

#include <utility>
#include <vector>

#include "base/bytes/fingerprint.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/time/clock.h"
#include "table/commit/updates/metadata_update.h"
#include "table/encryption/side_files.h"
#include "table/progress/upkeep.h"

namespace bergy::maintain {

TargetFolder::TargetFolder(std::string source_folder, std::shared_ptr<FileIO> io, std::string folder)
    : source_folder_(std::move(source_folder)), io_(std::move(io)), folder_(std::move(folder)) {
  for (const ListedFile& file : io_->list_tree(folder_)) sizes_[file.location] = file.size;
}

std::optional<int64_t> TargetFolder::stored_size(const std::string& target) const {
  const auto found = sizes_.find(target);
  return found != sizes_.end() && found->second > 0 ? std::optional(found->second) : std::nullopt;
}

void TargetFolder::store(const std::string& /*source*/, const std::string& target, FileRole /*role*/,
                         std::string_view bytes) {
  if (is_local(target)) {
    publish(target, bytes);
  } else {
    io_->replace(target, bytes);
  }
  note(std::ssize(bytes));
}

TableMetadata TargetFolder::with_progress_of(const TableState& source, TableMetadata moved) {
  const table::MetadataUpdates updates =
      table::progress::tidy(source, *source.metadata, [&](const std::string& name, std::string_view bytes) {
        // Named by its content in place of a random UUID, so that the next run finds it there.
        const auto [high, low] = fingerprint(bytes);
        std::string target = formatted("{}/metadata/{}{:08x}-{:04x}-{:04x}-{:04x}-{:012x}.stats", folder_,
                                       name.substr(0, name.find('-') + 1), high >> 32, (high >> 16) & 0xffff,
                                       high & 0xffff, low >> 48, low & 0xffff'ffff'ffff);
        if (const std::optional<int64_t> size = stored_size(target)) return ListedFile{target, *size};
        const std::string stored = table::side_file_bytes(source, std::string(bytes));
        store(name, target, FileRole::kStatistics, stored);
        return ListedFile{target, std::ssize(stored)};
      });
  return updates.empty() ? std::move(moved) : table::apply_updates(&moved, updates);
}

void TargetFolder::sync() {
  std::vector<std::string> locations;
  for (const ListedFile& file : is_local(folder_) ? io_->list_tree(folder_) : std::vector<ListedFile>())
    locations.push_back(file.location);
  io_->sync(locations, folder_);
}

void TargetFolder::note(int64_t size) {
  const std::scoped_lock lock(mutex_);
  ++result.files;
  result.bytes += size;
}

void TargetFolder::publish(const std::string& target, std::string_view bytes) const {
  if (sizes_.contains(target)) io_->remove(target);
  try {
    if (io_->publish_if_absent(target, bytes)) return;
  } catch (const CommitUnknownError& error) {
    throw IoError(error.what());  // No table names the file yet.
  }
  throw ConflictError(formatted("another run has written {} meanwhile", target));
}

TableMetadata standing_alone(TableMetadata metadata, const std::string& location) {
  metadata.location = location;
  for (const std::string_view key : kFolderProperties) metadata.properties.erase(std::string(key));
  metadata.last_updated_ms = table::next_timestamp_ms(metadata);
  metadata.metadata_log.clear();
  return metadata;
}

}  // namespace bergy::maintain
