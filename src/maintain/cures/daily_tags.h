// Tags the state that a table had at the end of each day, and removes those tags in time.
#pragma once

#include "maintain/survey.h"

namespace bergy::maintain {

/// Adds the tag of yesterday, in UTC, and removes those before the policy's days. None without that policy.
table::MetadataUpdates daily_tag_updates(const TableState& table, const table::Policy& policy, int64_t now);

int64_t count_daily_tags(const TableMetadata& metadata);

}  // namespace bergy::maintain
