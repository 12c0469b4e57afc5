// Judges a table's health from as little of it as will do, and writes that as JSON.
#pragma once

#include "base/json.h"
#include "bergy/tools/status.h"
#include "maintain/job.h"

namespace bergy::maintain {

/// All that stays true until the table or its policies change; `judge_freshness` adds the rest. Nothing if
/// there is no such table. `inherited` are the policies of its namespaces.
std::optional<TableStatus> lasting_status(const Job& job, const Properties& inherited);
void judge_freshness(TableStatus& status, int64_t now);

/// The health becomes no better than that.
void add_problem(TableStatus& status, Health health, std::string_view problem);
/// An error may quote damaged bytes, which JSON and databases do not take, and be of any length.
std::string storable_message(std::string_view message);

/// Into an object that is open.
void write_members(JsonWriter& out, const TableStatus& status);

}  // namespace bergy::maintain
