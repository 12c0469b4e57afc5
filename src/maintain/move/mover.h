// Rewrites the paths inside a table's metadata and delete files for a new location.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <string>

#include "bergy/data_file.h"
#include "bergy/spec/manifests.h"
#include "maintain/inventory.h"

namespace bergy::maintain {

/// Where a table's files go. Its functions are called from several threads.
class Destination {
 public:
  virtual ~Destination() = default;

  virtual std::string target_of(const std::string& location, FileRole role) const = 0;
  /// Of a rewritten file that an earlier run has stored.
  virtual std::optional<int64_t> stored_size(const std::string& target) const = 0;
  virtual void store(const std::string& source, const std::string& target, FileRole role,
                     std::string_view bytes) = 0;
  /// For a file whose bytes stay the same.
  virtual void carry(const std::string& source, const std::string& target, FileRole role) = 0;
};

/// Rewrites every path inside a table's manifest lists, manifests and position deletes, and the sizes that
/// change with them. All else in those files is kept as it is. An encrypted file keeps its key, so that a
/// later run can name what an earlier one has stored.
class Mover {
 public:
  Mover(const Job& job, TableState table, Destination& destination)
      : job_(job), table_(std::move(table)), destination_(destination) {}

  /// Moves the files of the snapshots, each before those that name it. Gives how many snapshots it took.
  int64_t move_snapshots(const std::function<bool(const Snapshot&)>& is_skipped);
  /// Moves its statistics files. The location, the folders in the properties and the log are left to the
  /// caller.
  TableMetadata moved_metadata(TableMetadata metadata);

 private:
  void move_delete_file(const DataFile& file);
  void rewrite_positions(const DataFile& file, std::unique_ptr<OutputFile> output) const;
  void move_manifest(const ManifestFile& manifest);
  void move_manifest_list(const Snapshot& snapshot);
  void store(const std::string& source, FileRole role, const std::function<std::string()>& rewrite);
  std::optional<int64_t> new_size(const std::string& source);

  const Job& job_;
  TableState table_;
  Destination& destination_;
  std::mutex mutex_;
  std::map<std::string, int64_t> new_sizes_;
  /// The entries of `encryption-keys` for the lists that were rewritten, which state their sizes.
  Properties new_list_keys_;
};

/// The table properties that name folders.
inline constexpr std::array<std::string_view, 4> kFolderProperties{
    "write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"};

}  // namespace bergy::maintain
