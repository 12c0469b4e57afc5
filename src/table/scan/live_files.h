// Pairs the live data files of some manifests with the delete files that apply to them.
#pragma once

#include <functional>
#include <vector>

#include "bergy/engine/table_state.h"
#include "bergy/spec/manifests.h"
#include "table/scan/delete_index.h"

namespace bergy::table {

struct LiveFile {
  ManifestEntry entry;
  DeleteFiles deletes;
};

/// Holds the delete files, and reads the data files on demand. Safe to share between threads.
class LiveFiles {
 public:
  /// Whether an entry is wanted. It may change the entry, and is called from several threads.
  using Test = std::function<bool(ManifestEntry&)>;

  /// Reads the delete manifests. `options` are for the data files, which also get the statistics that rule
  /// deletes out. The table must outlive it.
  LiveFiles(const TableState& table, const std::vector<ManifestFile>& manifests,
            ManifestReadOptions options = {}, Test is_wanted = &ManifestEntry::is_live);
  /// Oldest manifest first. A null snapshot has no files.
  LiveFiles(const TableState& table, const Snapshot* snapshot, ManifestReadOptions options = {});

  /// Those that apply to no data file too.
  const DeleteFiles& delete_files() const { return delete_files_; }
  const std::vector<std::shared_ptr<const ManifestEntry>>& delete_entries() const { return delete_entries_; }
  /// The deletes that apply to the file, or would if it were here.
  DeleteFiles deletes_for(const DataFile& file) const { return index_->deletes_for(file); }

  const std::vector<ManifestFile>& data_manifests() const { return data_manifests_; }
  /// For a caller that streams the data manifests itself.
  const ManifestReadOptions& data_options() const { return options_; }
  /// These two read all the data manifests, and keep their order.
  std::vector<LiveFile> read_data_files() const;
  std::vector<ScanTask> read_tasks() const;

 private:
  const TableState& table_;
  ManifestReadOptions options_;
  Test is_wanted_;
  std::vector<ManifestFile> data_manifests_;
  std::vector<std::shared_ptr<const ManifestEntry>> delete_entries_;
  DeleteFiles delete_files_;
  std::optional<DeleteIndex> index_;
};

}  // namespace bergy::table
