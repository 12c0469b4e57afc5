// The languages that a session's expressions and queries can be in.
#pragma once

#include <cstdint>
#include <string_view>

namespace bergy::sql {

enum class Dialect : uint8_t {
  kBergy,  ///< Spark's statements around DuckDB's expressions.
  kSpark,
};

/// From `bergy` or `spark`, in any letter case. Throws InvalidInputError.
Dialect parse_dialect(std::string_view name);
/// As the setting and a stored view have it.
std::string_view dialect_name(Dialect dialect);

}  // namespace bergy::sql
