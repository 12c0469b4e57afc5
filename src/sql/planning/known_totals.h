// Works out the groups, counts and extremes of the files whose manifests tell them.
#pragma once

#include <optional>
#include <vector>

#include "sql/planning/scan_chain.h"

namespace bergy::sql {

/// Whether it is a `count`, `min` or `max` of all its rows.
bool may_be_known(const duckdb::BoundAggregateExpression& aggregate);

struct KnownTotals {
  /// A group's keys, and then its aggregates. Without keys, there is just one.
  std::vector<std::vector<duckdb::Value>> rows;
  /// The files that are not in those totals.
  ScanPlan rest;
  int64_t files = 0;
};

/// `keys` and `aggregates` are over the columns of the chain's top. Nothing if no file's totals are known.
std::optional<KnownTotals> find_known_totals(duckdb::ClientContext& context, const ScanChain& chain,
                                             const duckdb::vector<ExpressionSlot>& keys,
                                             const duckdb::vector<ExpressionSlot>& aggregates);

}  // namespace bergy::sql
