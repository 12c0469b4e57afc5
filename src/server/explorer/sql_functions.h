// What the explorer needs of SQL, which the server does not link. sql/confined/table_query.h has the
// meanings.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/engine/planning.h"

namespace bergy::server {

/// How a query chooses its files, in the order in which it does. The defaults skip none.
struct Skipping {
  Filter filter;
  std::function<std::string(const DataFile&)> failed_test;
  Filter run_time_filter;
  std::vector<int32_t> field_ids;
};

using TextRows = std::vector<std::vector<std::optional<std::string>>>;

struct SqlFunctions {
  Skipping (*skipping_of)(const TableState&, const Schema&, const std::string& condition);
  TextRows (*matching_rows)(const TableState&, const SelectedSnapshot&, const std::string& condition, size_t);
  TextRows (*planned_rows)(const TableState&, const SelectedSnapshot&, ScanPlan, size_t);
};

}  // namespace bergy::server
