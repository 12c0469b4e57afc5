// Knows which of Spark's settings mean nothing here, and which ask for what bergy does anyway.
#pragma once

#include <optional>
#include <string>

#include "sql/dialect/dialect.h"

namespace bergy::sql {

/// Whether the setting can be left without effect: it only tunes Spark, or bergy already behaves as the value
/// asks. No value is a RESET. Throws UnsupportedError for a value that asks for other behaviour.
bool is_idle_spark_setting(const std::string& name, const std::optional<std::string>& value, Dialect dialect);

/// What DuckDB calls a zone that Spark takes: a region's name, or an offset such as `+05:30` or `GMT-8`.
std::string duckdb_zone_name(const std::string& spark_name);

}  // namespace bergy::sql
