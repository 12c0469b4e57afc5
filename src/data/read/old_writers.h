// What a file's own account of its writer says about its statistics and its dates.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include "bergy/engine/parquet_files.h"

namespace bergy::data {

/// Spark before 3.0, and on request later, and Hive count days in a calendar that is Julian before 1582,
/// whereas Iceberg's is Gregorian throughout. Each member is the first day, since 1970, from which such
/// values mean the same in both; none if they always do.
struct HybridCalendar {
  std::optional<int64_t> dates_from;
  std::optional<int64_t> instants_from;
  std::optional<int64_t> int96_from;

  /// For all three. `zone` is the writer's, or empty if it is not known.
  static HybridCalendar in_zone(std::string_view zone);
  /// `find` looks a key up in a Parquet footer or an Avro header.
  static HybridCalendar of_file(const std::function<std::optional<std::string>(const std::string&)>& find);
};

}  // namespace bergy::data
