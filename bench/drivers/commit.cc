// bench_commit WAREHOUSE TABLE files|rows COUNT: commits that many files at once, or that many rows one by
// one. For rows it prints the time at which each commit ended.

#include <arrow/api.h>
#include <arrow/c/bridge.h>

#include <format>
#include <iostream>

#include "bergy/bergy.h"
#include "bergy/engine/writing.h"
#include "bergy/spec/values.h"
#include "stopwatch.h"

namespace bergy::bench {
namespace {

constexpr int64_t kRows = 1000;

std::string bound(const Type& type, int64_t value) {
  if (type.kind() == TypeKind::kString) return std::format("key-{:010}", value);
  return to_bytes(type.kind() == TypeKind::kDouble ? Value(static_cast<double>(value)) : Value(value), type);
}

/// As FakeFiles.java makes it.
DataFile fake_file(const Schema& schema, const std::string& location, int64_t number) {
  const int64_t partition = number / 1000;
  const int64_t low = number % 1000 * kRows;
  DataFile file{.path = std::format("{}/data/{}.parquet", location, number),
                .partition = {partition},
                .record_count = kRows,
                .file_size_in_bytes = 100'000 + number};
  for (const Field& field : schema.fields) {
    const int64_t jitter = ((number * 7919) + (field.id * int64_t{104729})) % 100;
    const std::string lower = bound(field.type, field.id == 1 ? partition : low + jitter);
    const std::string upper = bound(field.type, field.id == 1 ? partition : low + kRows - 1 - jitter);
    file.stats.add(
        {field.id, 4000 + jitter, kRows, 0, field.type.kind() == TypeKind::kDouble ? 0 : -1, lower, upper});
  }
  return file;
}

void commit_files(Table table, int64_t count) {
  SnapshotChange change{.owns_added_files = false};
  const Schema schema = table.schema();
  for (int64_t n = 0; n < count; ++n) change.added_files.push_back(fake_file(schema, table.location(), n));

  Stopwatch stopwatch;
  Transaction transaction = table.transaction();
  stage_snapshot(transaction, std::move(change));
  transaction.commit();
  stopwatch.stop();
  stopwatch.print();
}

BatchStream one_row(int64_t id) {
  const auto column = arrow::MakeArrayFromScalar(arrow::Int64Scalar(id), 1).ValueOrDie();
  const auto batch = arrow::RecordBatch::Make(arrow::schema({{"id", arrow::int64()}}), 1, {column});
  BatchStream rows;
  const arrow::Status status =
      arrow::ExportRecordBatchReader(arrow::RecordBatchReader::Make({batch}).ValueOrDie(), rows.get());
  if (!status.ok()) status.Abort();
  return rows;
}

void commit_rows(Table table, int64_t count) {
  std::vector<double> ends;
  Stopwatch stopwatch;
  for (int64_t id = 0; id < count; ++id) {
    table.append(one_row(id));
    ends.push_back(stopwatch.seconds());
  }
  stopwatch.stop();
  for (const double end : ends) std::cout << end << '\n';
  stopwatch.print();
}

}  // namespace
}  // namespace bergy::bench

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const auto commit =
      std::string_view(argv[3]) == "files" ? bergy::bench::commit_files : bergy::bench::commit_rows;
  commit(bergy::open_catalog({.warehouse = argv[1]}).load_table(argv[2]), std::stoll(argv[4]));
}
