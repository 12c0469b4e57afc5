// bench_upsert WAREHOUSE TABLE FILE: upserts the rows of an Arrow IPC stream, and commits.
// Prints how many rows it updated and inserted.

#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>

#include <iostream>

#include "bergy/bergy.h"
#include "stopwatch.h"

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const bergy::Catalog catalog = bergy::open_catalog({.warehouse = argv[1]});
  const auto file = arrow::io::ReadableFile::Open(argv[3]).ValueOrDie();
  bergy::BatchStream rows;
  if (!arrow::ExportRecordBatchReader(arrow::ipc::RecordBatchStreamReader::Open(file).ValueOrDie(),
                                      rows.get())
           .ok()) {
    return 1;
  }

  bergy::bench::Stopwatch stopwatch;
  const bergy::WriteResult result = catalog.load_table(argv[2]).upsert(std::move(rows));
  stopwatch.stop();

  std::cout << result.rows_updated << '\t' << result.rows_inserted << '\n';
  stopwatch.print();
}
