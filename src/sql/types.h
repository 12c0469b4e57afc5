// Maps types and single values between Iceberg and DuckDB.
#pragma once

#include <duckdb.hpp>

#include <array>

#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy::sql {

/// `timestamptz_ns` is TIMESTAMP_NS in UTC, `fixed` is BLOB, `geometry` and `geography` are GEOMETRY
/// (whose vectors hold little-endian WKB), `variant` is VARIANT, and `unknown` is the NULL type.
duckdb::LogicalType to_duckdb(const Type& type);
duckdb::Value to_duckdb(const Value& value, const Type& type);

/// The narrowest type that holds every value, with field ids left 0. Throws UnsupportedError.
Type from_duckdb(const duckdb::LogicalType& type);
/// `value` is NULL or of the type `to_duckdb(type)`. Throws InvalidInputError for one that `type` cannot
/// hold: an infinite date or timestamp, the time 24:00, or bytes of the wrong length.
Value from_duckdb(const duckdb::Value& value, const Type& type);

/// Throws InvalidInputError for DuckDB's infinite dates and timestamps, and its time 24:00.
void require_in_range(int64_t value, TypeKind kind);

/// The 16 bytes of a UUID as DuckDB holds it.
std::array<char, 16> uuid_bytes(duckdb::hugeint_t uuid);

/// Throws UnsupportedError if two columns, or two fields of a struct, differ only in letter case.
void require_distinct_names(const std::vector<Field>& fields, const std::string& table_name);

}  // namespace bergy::sql
