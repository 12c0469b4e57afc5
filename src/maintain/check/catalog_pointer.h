// For a catalog that points behind its table, as after it was restored from a backup.
#pragma once

#include <string_view>

#include "maintain/check/repair.h"

namespace bergy::maintain {

/// The code of a Finding of commits that follow the version that the catalog names.
inline constexpr std::string_view kCatalogBehind = "catalog-behind";

/// Adds a finding for each line of commits that the job's catalog does not know.
void check_catalog_pointer(const Job& job, CheckReport& report);

/// Makes the metadata file `newer` current in the place of `current`, which need not exist.
/// The job must outlive the result.
Repair plan_catching_up(const Job& job, const std::string& current, const TableState& newer);

}  // namespace bergy::maintain
