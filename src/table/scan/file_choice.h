// Decides which manifests, data files and delete files a scan needs.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "bergy/engine/planning.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/pruning.h"

namespace bergy::table {

/// Safe to share between threads.
class FileChoice {
 public:
  enum class Fate : uint8_t { kRead, kNotInScan, kSkippedByPartition, kSkippedByStats };

  /// Reads the manifest list. The request must have a snapshot, and outlive this.
  FileChoice(const TableState& table, const PlanRequest& request);

  /// Those that may hold a file of the scan, oldest first.
  const std::vector<ManifestFile>& manifests() const { return manifests_; }
  bool has_data_manifests() const;
  /// Of the manifests, and of the files in those that were left out.
  const PlanCounts& counts() const { return counts_; }

  /// With the statistics that the request and `fate_of` need.
  ManifestReadOptions data_options() const;
  /// These two are for the entries of `manifests`.
  Fate fate_of(const ManifestFile& manifest, const ManifestEntry& data) const;
  bool needs_deletes(const ManifestEntry& deletes) const;

 private:
  const PlanRequest& request_;
  std::map<int32_t, Pruner> pruners_;
  std::vector<ManifestFile> manifests_;
  PlanCounts counts_;
};

}  // namespace bergy::table
