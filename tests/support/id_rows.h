// Writes and reads a table with one column, `id`, through the public headers alone.
#pragma once

#include <arrow/api.h>
#include <arrow/c/bridge.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "bergy/bergy.h"

namespace bergy::test {

inline BatchStream rows_of(const std::vector<int64_t>& ids) {
  arrow::Int64Builder builder;
  EXPECT_TRUE(builder.AppendValues(ids).ok());
  const auto batch = arrow::RecordBatch::Make(arrow::schema({arrow::field("id", arrow::int64())}),
                                              std::ssize(ids), {builder.Finish().ValueOrDie()});
  BatchStream stream;
  EXPECT_TRUE(
      arrow::ExportRecordBatchReader(arrow::RecordBatchReader::Make({batch}).ValueOrDie(), stream.get())
          .ok());
  return stream;
}

inline std::vector<int64_t> ids_in(const Table& table, ScanOptions options = {}) {
  options.columns = {"id"};
  const auto reader = arrow::ImportRecordBatchReader(table.scan(options).to_arrow().get()).ValueOrDie();
  std::vector<int64_t> ids;
  for (const auto& batch : reader->ToRecordBatches().ValueOrDie()) {
    const arrow::Int64Array column(batch->column_data(0));
    ids.insert(ids.end(), column.raw_values(), column.raw_values() + column.length());
  }
  std::ranges::sort(ids);
  return ids;
}

}  // namespace bergy::test
