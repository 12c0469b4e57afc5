// Makes SQL's CAST read dates and times from text as the rest of bergy does.
#pragma once

#include <duckdb/main/config.hpp>
#include <duckdb/planner/logical_operator.hpp>

namespace bergy::sql {

/// Replaces DuckDB's casts from text to dates and times by the library's reading of them. DuckDB's own refuse
/// much of ISO 8601, ignore offsets and whatever follows a date, and report a bad TIMESTAMPTZ as a NULL.
///
/// These are what CAST does, so they cut off what the type cannot hold; see exact_cast.h for the rest.
/// Call it before the ICU extension is loaded: the first cast registered between two types stays.
void add_time_casts(duckdb::DBConfig& config);

bool is_set_to(duckdb::ClientContext& context, const std::string& setting, std::string_view text);
bool session_is_in_utc(duckdb::ClientContext& context);

/// In UTC an instant's date and time need no calendar, which ICU is slow to consult for each row.
void cast_instants_without_calendar(duckdb::ClientContext& context, duckdb::LogicalOperator& plan);

}  // namespace bergy::sql
