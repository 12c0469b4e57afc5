// Asks a REST catalog for the plan of a scan in terms that it cannot misread, and checks what is left over.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "bergy/engine/planning.h"

namespace bergy::catalog::rest {

/// A PlanTableScanRequest, whose filter passes at least the rows that ours does.
class PlanQuestion {
 public:
  /// Both must outlive it, and the request must have a snapshot.
  PlanQuestion(const TableMetadata& metadata, const PlanRequest& request);

  const std::string& body() const { return body_; }
  /// Whether a task's `residual-filter` has only tests that we sent, so that our own filter covers it.
  bool covers(Json residual);

 private:
  std::string name_of(int32_t field_id) const;
  std::string predicate(const Filter& filter);
  std::string test(const Filter& filter);

  const Schema& schema_;
  const Schema* snapshot_schema_;
  std::vector<Filter> tests_sent_;
  std::set<std::string> covered_;
  std::string body_;
};

}  // namespace bergy::catalog::rest
