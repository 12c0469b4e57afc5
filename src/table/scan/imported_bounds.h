// Drops the decimal bounds of imported files where they cannot be trusted.
#pragma once

#include <cstdint>
#include <set>

#include "bergy/data_file.h"
#include "bergy/engine/table_metadata.h"

namespace bergy::table {

/// Old Parquet writers ordered decimals wrongly. bergy 0.1.0 copied their bounds into the manifests when it
/// imported such files, so the decimal bounds of files that it may have imported are not used.
///
/// Those are in tables with a name mapping, and have no sort order id. bergy's other files have one.
class ImportedBounds {
 public:
  explicit ImportedBounds(const TableMetadata& metadata);

  bool may_be_wrong() const { return !decimal_ids_.empty(); }
  void drop_doubtful(DataFile& file) const;

 private:
  std::set<int32_t> decimal_ids_;
};

}  // namespace bergy::table
