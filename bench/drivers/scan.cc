// bench_scan WAREHOUSE TABLE REF: reads every column to Arrow. Prints the number of rows.

#include <iostream>

#include "bergy/bergy.h"
#include "stopwatch.h"

namespace {

int64_t count_rows(bergy::BatchStream stream) {
  int64_t rows = 0;
  for (ArrowArray batch; stream.read_next(&batch); batch.release(&batch)) rows += batch.length;
  return rows;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const bergy::Catalog catalog = bergy::open_catalog({.warehouse = argv[1]});

  bergy::bench::Stopwatch stopwatch;
  const int64_t rows = count_rows(catalog.load_table(argv[2]).scan({.ref = argv[3]}).to_arrow());
  stopwatch.stop();

  std::cout << rows << '\n';
  stopwatch.print();
}
