// Plans the smallest fix for what a check found, and says what it would cost.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "maintain/check/check.h"

namespace bergy::maintain {

/// The smallest fix that is known for what a check found. It may write files, but deletes none.
struct Repair {
  /// In words, each with the rows that it costs. Empty if there is nothing that can be done.
  std::vector<std::string> steps;
  std::function<void()> apply;
};

/// The job and the report must outlive the result.
Repair plan_repair(const Job& job, const CheckReport& report);

/// For the tables in the warehouse's folders that the catalog does not know, as after its database was lost.
Repair plan_registration(const std::shared_ptr<table::Catalog>& catalog, const std::string& warehouse);

/// For a table of a SQL catalog whose current metadata file, at `location`, is missing or damaged.
/// It goes forward instead if the file is gone because later commits have deleted it.
Repair plan_earlier_metadata(const Job& job, const std::string& location);

}  // namespace bergy::maintain
