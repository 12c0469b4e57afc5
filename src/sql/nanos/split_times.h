// Takes the nanoseconds off a vector of times, and puts them back on another.
#pragma once

#include <duckdb.hpp>

#include <cstdint>
#include <functional>
#include <vector>

namespace bergy::sql {

struct SplitTimes {
  /// `times` count nanoseconds. `micros` gets the type `as`.
  SplitTimes(duckdb::Vector& times, duckdb::idx_t count, const duckdb::LogicalType& as);

  /// Flat, and rounded down. An infinity stays one.
  duckdb::Vector micros;
  /// From 0 to 999.
  std::vector<int64_t> nanos;
};

/// Fills the flat `result`. Calls `out_of_range` for each row that does not fit, after making it an infinity.
void join_times(duckdb::Vector& micros, const std::vector<int64_t>& nanos, duckdb::Vector& result,
                const std::function<void(duckdb::idx_t row)>& out_of_range);

inline constexpr const char* kBeyondNanos = "a time in nanoseconds must lie between the years 1677 and 2262";

}  // namespace bergy::sql
