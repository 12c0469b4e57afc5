// bench_metadata WAREHOUSE TABLE WORK [ARGUMENT]: reads a table's metadata in one of the ways below.

#include <atomic>
#include <iostream>

#include "base/bytes/compression.h"
#include "base/runtime/parallel.h"
#include "bergy/bergy.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/manifests.h"
#include "stopwatch.h"

namespace bergy::bench {
namespace {

void open(const Table& table, Stopwatch& stopwatch) {
  const int64_t snapshot_id = table.current_snapshot().value_or(Snapshot()).snapshot_id;
  stopwatch.stop();
  std::cout << snapshot_id << '\n';
}

void plan(const Table& table, const char* filter, Stopwatch& stopwatch) {
  const std::vector<ScanTask> tasks = table.scan({.filter = filter}).plan_files();
  stopwatch.stop();
  for (const ScanTask& task : tasks) std::cout << task.file.path << '\t' << task.deletes.size() << '\n';
}

/// Plans every file, and keeps none.
void stream(const TableState& table, Stopwatch& stopwatch) {
  size_t files = 0;
  plan_files(table, {.snapshot = table.metadata->current_snapshot()},
             [&](const std::vector<ScanTask>& tasks) { files += tasks.size(); });
  stopwatch.stop();
  std::cout << files << '\n';
}

/// One of Avro's longs that is not negative.
int64_t take_number(std::string_view& bytes) {
  int64_t doubled = 0;
  for (int shift = 0, byte = 0x80; (byte & 0x80) != 0; shift += 7) {
    byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    doubled |= int64_t{byte & 0x7F} << shift;
  }
  return doubled / 2;
}

/// The floor under a plan: the manifests are read and inflated on all cores, and not decoded.
void decompress(const TableState& table, Stopwatch& stopwatch) {
  const auto manifests = load_manifests(table, *table.metadata->current_snapshot());
  std::atomic<int64_t> files = 0;
  parallel_for(manifests.size(), [&](size_t i) {
    const std::string bytes = table.io->read_all(manifests[i].path, manifests[i].length);
    // An Avro file's header and each of its blocks end with the same 16 bytes.
    std::string_view rest(bytes);
    rest.remove_prefix(rest.find(rest.substr(rest.size() - 16)) + 16);
    for (std::string buffer; !rest.empty();) {
      files += take_number(rest);
      const int64_t size = take_number(rest);
      bergy::decompress(Codec::kDeflate, rest.substr(0, size), buffer);
      rest.remove_prefix(size + 16);
    }
  });
  stopwatch.stop();
  std::cout << files << '\n';
}

}  // namespace
}  // namespace bergy::bench

int main(int argc, char** argv) {
  namespace bench = bergy::bench;
  if (argc < 4) return 2;
  const bergy::Catalog catalog = bergy::open_catalog({.warehouse = argv[1]});
  const std::string_view work = argv[3];

  // The catalog keeps nothing, but the process is then as warm as Java's.
  for (int i = 0; work == "reopen" && i < 20; ++i) catalog.load_table(argv[2]);
  bench::Stopwatch stopwatch;
  const bergy::Table table = catalog.load_table(argv[2]);
  if (work == "open" || work == "reopen") {
    bench::open(table, stopwatch);
  } else if (work == "plan" && argc == 5) {
    bench::plan(table, argv[4], stopwatch);
  } else if (work == "stream") {
    bench::stream(bergy::state_of(table), stopwatch);
  } else if (work == "decompress") {
    bench::decompress(bergy::state_of(table), stopwatch);
  } else {
    return 2;
  }
  stopwatch.print();
}
