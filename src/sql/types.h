// Maps types and single values between Iceberg and DuckDB.
#pragma once

#include <duckdb.hpp>

#include <array>

#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy::sql {

/// TIMESTAMPTZ_NS, which is DuckDB's TIMESTAMP_NS under another name; see nanos/zoned_nanos.h.
duckdb::LogicalType zoned_nanos_type();
bool is_zoned_nanos(const duckdb::LogicalType& type);

/// GEOGRAPHY, GEOGRAPHY_KARNEY and so on for each algorithm, which are DuckDB's GEOMETRY under other names.
std::vector<duckdb::LogicalType> geography_types();
bool is_geography(const duckdb::LogicalType& type);

/// `fixed` is BLOB, `variant` is VARIANT, and `unknown` is the NULL type. The vectors of shapes hold
/// little-endian WKB, and their types have no CRS.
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
