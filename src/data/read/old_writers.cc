#include "data/read/old_writers.h"

#include <parquet/metadata.h>

#include <algorithm>
#include <array>

#include "base/time/calendar.h"

namespace bergy {
namespace data {

HybridCalendar HybridCalendar::in_zone(std::string_view zone) {
  constexpr auto kNamesOfUtc = std::to_array<std::string_view>({"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z"});
  const int64_t reform = days_from_civil({1582, 10, 15});
  // The Java classes with that calendar also know no zone's offsets before 1900.
  const int64_t instants = std::ranges::count(kNamesOfUtc, zone) > 0 ? reform : days_from_civil({1900, 1, 1});
  return {reform, instants, instants};
}

HybridCalendar HybridCalendar::of_file(
    const std::function<std::optional<std::string>(const std::string&)>& find) {
  const std::optional<std::string> spark = find("org.apache.spark.version");
  // Spark has named its version only since 2.4.
  const bool is_old_spark = spark ? spark->starts_with("1.") || spark->starts_with("2.")
                                  : find("org.apache.spark.sql.parquet.row.metadata").has_value();
  const bool is_hive = find("writer.date.proleptic") == "false" || find("writer.proleptic") == "false";
  HybridCalendar calendar = in_zone(find("org.apache.spark.timeZone").value_or(""));
  if (is_old_spark || is_hive) return calendar;
  if (!find("org.apache.spark.legacyDateTime")) calendar.dates_from = calendar.instants_from = std::nullopt;
  if (!find("org.apache.spark.legacyINT96") && !(spark && spark->starts_with("3.0.")))
    calendar.int96_from = std::nullopt;
  return calendar;
}

}  // namespace data

ParquetWriter::ParquetWriter(const std::string& created_by) {
  using Version = parquet::ApplicationVersion;
  const Version version(created_by);
  // PARQUET-686. The yet older writers that kept bounds in a buffer and then reused it (PARQUET-251) are
  // among these.
  orders_as_signed_ = version.VersionLt(Version::PARQUET_MR_FIXED_STATS_VERSION()) ||
                      version.VersionLt(Version::PARQUET_CPP_FIXED_STATS_VERSION());
  // PARQUET-1655. Since the fix, this writer calls itself parquet-cpp-arrow.
  misorders_decimals_ = version.application_ == "parquet-cpp";
}

bool ParquetWriter::has_sound_bounds(const Column& column) const {
  if (!column.holds_bytes && !column.is_unsigned) return true;
  return !column.has_old_bounds && !orders_as_signed_ && !(column.is_decimal && misorders_decimals_);
}

}  // namespace bergy
