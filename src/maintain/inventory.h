// Lists every file that a table's snapshots still need, before any is deleted.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/files/location.h"
#include "bergy/spec/manifests.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// The first three are those of FileContent.
enum class FileRole : uint8_t {
  kData,
  kPositionDeletes,
  kEqualityDeletes,
  kManifest,
  kManifestList,
  kStatistics,
  kMetadata
};

struct NamedFile {
  std::string location;
  FileRole role = FileRole::kData;
  int64_t size = 0;
};

/// By where each really is, so that every name of one file finds it.
using FileSet = std::unordered_map<Location, NamedFile>;

/// Finds the files that snapshots need, and reads each manifest and manifest list once.
/// It throws if any cannot be read.
class Inventory {
 public:
  explicit Inventory(const Job& job) : job_(job) {}

  /// Shows that every snapshot can be read, before anything is changed.
  void read_all(const TableState& table);
  /// Of the snapshots that `wants` accepts, with their statistics files.
  FileSet files_of(const TableState& table, const std::function<bool(const Snapshot&)>& wants);
  /// Of all snapshots, with the metadata files and the version hint.
  FileSet all_files(const TableState& table);
  /// The partition specs of the manifests that have been read, of these snapshots.
  std::set<int32_t> specs_of(const std::vector<const Snapshot*>& snapshots) const;
  /// Whether the manifests that have been read, of these snapshots, have a live equality delete file.
  bool has_equality_deletes(const std::vector<const Snapshot*>& snapshots) const;

  /// Its key in a FileSet.
  Location locate(const std::string& file) { return real_locations_.of(file); }

 private:
  struct Manifest {
    ManifestFile entry;
    std::optional<std::vector<NamedFile>> live_files;
  };

  void read_lists(const TableState& table, const std::vector<const Snapshot*>& snapshots);
  std::set<Manifest*> read_manifests(const TableState& table, const std::vector<const Snapshot*>& snapshots);

  const Job& job_;
  std::map<std::string, Manifest> manifests_;
  std::map<std::pair<int64_t, std::string>, std::vector<Manifest*>> lists_;
  RealLocations real_locations_;
};

}  // namespace bergy::maintain
