// Tags the state that a table had at the end of each day, and removes those tags in time.
#pragma once

#include "maintain/survey.h"

namespace bergy::maintain {

/// Tags each of the policy's days, in UTC, that has ended and whose state the table still has, and removes
/// the tags before those. None without that policy.
table::MetadataUpdates daily_tag_updates(const TableState& table, const table::Policy& policy, int64_t now);

/// Those that it would add, but for yesterday's.
int64_t count_overdue_daily_tags(const TableState& table, const table::Policy& policy, int64_t now);

int64_t count_daily_tags(const TableMetadata& metadata);

}  // namespace bergy::maintain
