#include "sql/nanos/split_times.h"

#include "base/time/calendar.h"
#include "bergy/value.h"

namespace bergy::sql {
namespace {

bool is_infinite_time(int64_t time) { return time == INT64_MAX || time == -INT64_MAX; }

}  // namespace

SplitTimes::SplitTimes(duckdb::Vector& times, duckdb::idx_t count, const duckdb::LogicalType& as)
    : micros(as, std::max<duckdb::idx_t>(count, 1)), nanos(count) {
  duckdb::UnifiedVectorFormat source;
  times.ToUnifiedFormat(count, source);
  for (duckdb::idx_t row = 0; row < count; ++row) {
    const duckdb::idx_t index = source.sel->get_index(row);
    const bool is_valid = source.validity.RowIsValid(index);
    const int64_t time = is_valid ? duckdb::UnifiedVectorFormat::GetData<int64_t>(source)[index] : 0;
    if (!is_valid) duckdb::FlatVector::SetNull(micros, row, true);
    duckdb::FlatVector::GetData<int64_t>(micros)[row] =
        is_infinite_time(time) ? time : floor_div(time, kNanosPerMicro);
    nanos[row] = is_infinite_time(time) ? 0 : floor_mod(time, kNanosPerMicro);
  }
}

void join_times(duckdb::Vector& micros, const std::vector<int64_t>& nanos, duckdb::Vector& result,
                const std::function<void(duckdb::idx_t)>& out_of_range) {
  micros.Flatten(nanos.size());
  result.SetVectorType(duckdb::VectorType::FLAT_VECTOR);
  for (duckdb::idx_t row = 0; row < nanos.size(); ++row) {
    const bool is_null = duckdb::FlatVector::IsNull(micros, row);
    duckdb::FlatVector::SetNull(result, row, is_null);
    if (is_null) continue;
    const int64_t time = duckdb::FlatVector::GetData<int64_t>(micros)[row];
    const auto joined = static_cast<int64_t>(
        std::clamp<Int128>((Int128{time} * kNanosPerMicro) + nanos[row], -INT64_MAX, INT64_MAX));
    duckdb::FlatVector::GetData<int64_t>(result)[row] = joined;
    if (is_infinite_time(joined) && !is_infinite_time(time)) out_of_range(row);
  }
}

}  // namespace bergy::sql
