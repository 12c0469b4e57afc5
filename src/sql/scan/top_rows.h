// Lets a scan below ORDER BY ... LIMIT read the likeliest rows first, and skip those that cannot be wanted.
#pragma once

#include <duckdb/planner/filter/dynamic_filter.hpp>

#include <optional>
#include <vector>

#include "bergy/engine/known_answers.h"

namespace bergy::sql {

/// What the top-N above a scan wants, by its first key.
struct WantedRows {
  Field field;
  Extreme extreme = Extreme::kLeast;
  bool has_nulls_first = false;
  /// With those of the OFFSET.
  size_t count = 0;
  /// The top-N tightens it as it gets rows. It may be null.
  duckdb::shared_ptr<duckdb::DynamicFilterData> boundary;
  /// Just the scan's rows that pass it reach the top-N. Nothing if no filter says that.
  std::optional<Filter> filter;

  /// Passed by every row that may still be wanted. From any thread.
  Filter within_boundary() const;
};

/// How such a scan begins.
struct HeadStart {
  /// Of the first task, in the order in which to read them. Empty if any order will do.
  std::vector<FileRange> first_ranges;
  /// Passed by every row that is wanted.
  Filter filter;
};

/// Sorts the tasks, and looks in the likeliest rows at the key alone. So the other columns are decoded for
/// few rows, and no thread starts on a file that another's rows are about to rule out.
HeadStart start_with_best(const WantedRows& wanted, const std::shared_ptr<const ScanContext>& context,
                          std::vector<const ScanTask*>& tasks, int64_t part_bytes);

}  // namespace bergy::sql
