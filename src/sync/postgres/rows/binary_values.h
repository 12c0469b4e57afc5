// Reads the binary forms that take more than a change of byte order.
#pragma once

#include <string>
#include <string_view>

#include "bergy/value.h"
#include "sync/postgres/protocol/wire.h"

// Each function throws MisfitError for a value that Iceberg's type cannot hold, and MalformedError.
namespace bergy::syncing::postgres {

class MisfitError : public InvalidInputError {
 public:
  using InvalidInputError::InvalidInputError;
};

/// The unscaled value.
Int128 decimal_of(std::string_view numeric, int precision, int scale);
/// As PostgreSQL prints it.
std::string numeric_text(std::string_view numeric);
/// In ISO 8601, as PostgreSQL prints it: months, days and time stay apart.
std::string interval_text(std::string_view interval);

/// These two count from 1970. `infinity` is the greatest number, and `-infinity` its negative, as in DuckDB.
int32_t date_of(std::string_view date);
int64_t timestamp_of(std::string_view timestamp);
int64_t time_of(std::string_view time);

/// Reads an array up to its first element, and gives their number.
int32_t read_array_header(WireReader& array);

}  // namespace bergy::syncing::postgres
