// Works out which data files a change removes, and which delete files go with them.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "bergy/engine/snapshot_change.h"
#include "table/commit/conflicts/region.h"
#include "table/commit/snapshots/manifest_filter.h"

namespace bergy::table {

/// Tells files apart: one Puffin file holds many vectors.
std::string file_key(const DataFile& file);

/// The rows that the change replaces by filter or by partition, if it does.
std::optional<Region> replaced_region(const TableMetadata& metadata, const SnapshotChange& change);

/// Takes what a change removes out of its parent's manifests, with the deletes that this leaves unused.
class Removals {
 public:
  /// `change` must outlive it.
  explicit Removals(const SnapshotChange& change) : change_(change) {}

  /// `unexamined` are the snapshots whose files the change has not looked into, if it has read the others.
  /// Throws ConflictError for a file that is not there, and InvalidInputError for one that matches in part.
  ManifestFilter::Result from_data(const Attempt& attempt, SnapshotWriter& writer, const Manifests& manifests,
                                   const std::unordered_set<int64_t>& unexamined);
  /// `data` is the result of `from_data`.
  ManifestFilter::Result from_deletes(const Attempt& attempt, SnapshotWriter& writer,
                                      const Manifests& manifests, const ManifestFilter::Result& data);

 private:
  int64_t oldest_live_sequence_number(const Manifests& data_manifests) const;

  const SnapshotChange& change_;
  ManifestFilter data_filter_;
  ManifestFilter delete_filter_;
  // What the work that `delete_filter_` remembers was based on.
  std::set<std::string, std::less<>> removed_data_;
  int64_t oldest_live_ = 0;
};

}  // namespace bergy::table
