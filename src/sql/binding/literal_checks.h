#pragma once

#include <duckdb/main/config.hpp>
#include <duckdb/planner/logical_operator.hpp>
#include <string_view>

namespace bergy::sql {

/// Makes a statement fail where DuckDB would silently give a string literal, or a parameter, another value:
/// by rounding it to the type of a column that it is compared with, or by reading `02-03-26` as the year 2.
void add_literal_checks(duckdb::DBConfig& config);
/// The same, for a plan that is inspected and never optimised.
void check_literals(duckdb::LogicalOperator& plan);
/// Whether `cast`, which was made from `given`, is the same value: neither rounded nor cut short.
bool is_same_value(duckdb::ClientContext& context, const duckdb::Value& given, const duckdb::Value& cast);
bool is_dated(const duckdb::LogicalType& type);
/// Throws DuckDB's ConversionException for a date whose year has fewer than four digits.
void require_whole_year(std::string_view date);

}  // namespace bergy::sql
