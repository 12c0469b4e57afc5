// bench_plan WAREHOUSE TABLE FILTER: loads the table and plans a scan. Prints each file's count of deletes.

#include <iostream>

#include "bergy/bergy.h"
#include "stopwatch.h"

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const bergy::Catalog catalog = bergy::open_catalog({.warehouse = argv[1]});

  bergy::bench::Stopwatch stopwatch;
  const auto tasks = catalog.load_table(argv[2]).scan({.filter = argv[3]}).plan_files();
  stopwatch.stop();

  for (const bergy::ScanTask& task : tasks)
    std::cout << task.file.path << '\t' << task.deletes.size() << '\n';
  stopwatch.print();
}
