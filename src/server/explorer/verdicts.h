// Says whether a query would skip a manifest or a file, and explains why in words.
#pragma once

#include <string>

#include "bergy/spec/pruning.h"
#include "server/explorer/inspection.h"

namespace bergy::server {

/// The kinds that EXPLAIN ANALYZE counts.
enum class Fate : uint8_t {
  kRead,
  kSkippedWithManifest,
  kSkippedByPartition,
  kSkippedByStatistics,
  kSkippedAtRunTime,
};

/// One thread at a time.
class Verdicts {
 public:
  /// `inspection` must outlive it.
  explicit Verdicts(const Inspection& inspection);

  bool is_opened(const ManifestFile& manifest);
  /// Of a file whose manifest is opened.
  Fate fate_of(const DataFile& file);

  /// These are empty if it is read.
  std::string why_skipped(const ManifestFile& manifest);
  std::string why_skipped(const DataFile& file);

 private:
  struct Condition {
    Filter filter;
    Pruners pruners;
  };

  /// The first side of the filters' ANDs for which `may_match` is false, since any one is a reason; or null.
  const Filter* find_reason(int32_t spec_id, const std::function<bool(const Pruner&)>& may_match);
  std::string failed_test(const DataFile& file) const;
  std::string bounds_of(const DataFile& file, int32_t field_id) const;

  const TableMetadata& metadata_;
  const Schema& schema_;
  const Skipping& skipping_;
  Pruners planned_;
  Pruners at_run_time_;
  std::vector<Condition> conditions_;
};

}  // namespace bergy::server
