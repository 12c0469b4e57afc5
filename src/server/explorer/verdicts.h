// Explains in words why a scan would skip a manifest or a file.
#pragma once

#include <string>

#include "bergy/spec/manifests.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::server {

/// As text that is safe to put in JSON, and of a length to show.
std::string display_text(const Value& value, const Type& type);

/// Says why a filter skips a manifest or a file. One thread at a time.
class Verdicts {
 public:
  /// Both must outlive it.
  Verdicts(const Filter& filter, const TableMetadata& metadata, const Schema& schema);

  /// These are empty if it is read.
  std::string why_skipped(const ManifestFile& manifest);
  std::string why_skipped(const DataFile& file);

  /// Such as `placed_at_day 2026-03-01 to 2026-03-04`, for each partition field.
  std::vector<std::string> ranges_of(const ManifestFile& manifest) const;
  /// Such as `region=eu, id_bucket=3`.
  std::string partition_of(const DataFile& file) const;

 private:
  struct Condition {
    Filter filter;
    Pruners pruners;
  };

  std::string bounds_of(const DataFile& file, int32_t field_id) const;

  const TableMetadata& metadata_;
  const Schema& schema_;
  /// The sides of the filter's ANDs: any one of them is a reason.
  std::vector<Condition> conditions_;
};

}  // namespace bergy::server
