// Checks a table, and plans its repair, as bergy/tools/check.h describes.
#pragma once

#include <string>
#include <string_view>

#include "bergy/tools/check.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// The code of a Finding of commits that follow the version that the catalog names.
inline constexpr std::string_view kCatalogBehind = "catalog-behind";

/// One version and its files.
CheckReport check_table(const Job& job, TableState table, bool is_deep);
/// The job's table, and whether its catalog points to the newest version, and to a readable one.
CheckReport check_table(const Job& job, bool is_deep);

Repair plan_repair(const Job& job, const CheckReport& report);
/// For a table of a SQL catalog whose current metadata file, at `location`, is missing or damaged.
/// It goes forward instead if the file is gone because later commits have deleted it.
Repair plan_earlier_metadata(const Job& job, const std::string& location);
/// Makes the metadata file `newer` current in the place of `current`, which need not exist.
Repair plan_catching_up(const Job& job, const std::string& current, const TableState& newer);
Repair plan_registration(const std::shared_ptr<table::Catalog>& catalog, const std::string& warehouse);

}  // namespace bergy::maintain
