#include "data/read/parquet/int96.h"

#include <parquet/column_reader.h>
#include <parquet/file_reader.h>

#include <span>
#include <vector>

#include "base/time/calendar.h"
#include "bergy/value.h"

namespace bergy::data {

void Int96Needs::add(parquet::RowGroupReader& group, int leaf) {
  constexpr int64_t kValues = 4096;
  if (group.metadata()->schema()->Column(leaf)->physical_type() != parquet::Type::INT96) return;
  const auto column = std::static_pointer_cast<parquet::Int96Reader>(group.Column(leaf));
  std::vector<parquet::Int96> values(kValues);
  std::vector<int16_t> definitions(kValues);
  std::vector<int16_t> repetitions(kValues);
  int64_t count = 0;
  while (column->ReadBatch(kValues, definitions.data(), repetitions.data(), values.data(), &count) > 0) {
    for (const parquet::Int96& value : std::span(values).first(static_cast<size_t>(count))) {
      const parquet::DecodedInt96 moment = parquet::DecodeInt96Timestamp(value);
      const auto of_day = static_cast<int64_t>(moment.nanoseconds);
      const Int128 nanoseconds =
          (Int128{static_cast<int64_t>(moment.days_since_epoch)} * kMicrosPerDay * kNanosPerMicro) + of_day;
      has_nanoseconds |= of_day % kNanosPerMicro != 0;
      has_far_years |= nanoseconds != static_cast<int64_t>(nanoseconds);
    }
  }
}

}  // namespace bergy::data
