// Gives compaction the keys to sort rows by, for a sort order or a Z-order.
#pragma once

#include <span>

#include "data/write/keys.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// The order that a rewrite gives its rows.
class Ordering {
 public:
  /// Throws InvalidInputError.
  Ordering(const TableMetadata& metadata, const RewriteOptions& options);

  /// Empty for bin-packing, and for the table's own order, which the writer follows anyway.
  /// For Z-order it reads the columns once, to learn how their values are spread.
  data::KeyMaker keys_for(const Job& job, const TableState& table, std::vector<ScanTask> tasks) const;

 private:
  SortOrder order_;
  std::vector<int32_t> z_columns_;
};

}  // namespace bergy::maintain
