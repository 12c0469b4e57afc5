// The worker's own side: reads the table as the server would, within its limits of time and memory.
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <iostream>
#include <mutex>
#include <sstream>

#include "base/files/posix.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/machine.h"
#include "base/runtime/threads.h"
#include "bergy/storage/forwarding_file_io.h"
#include "bergy/warnings.h"
#include "catalog/metastore/metastores.h"
#include "server/dispatcher.h"
#include "server/explorer/worker.h"

namespace bergy::server {
namespace {

/// From any thread; the first to call it decides.
[[noreturn]] void finish_with(const Response& response) noexcept {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  try {
    const posix::Descriptor output(STDOUT_FILENO);
    posix::write_fully(output, std::to_string(response.status) + response.body, "the answer");
  } catch (const Error&) {
    std::_Exit(1);  // The server has gone.
  }
  std::_Exit(0);
}

/// RLIMIT_AS would count the address space that allocators only reserve, and RLIMIT_CPU would leave no
/// answer.
[[noreturn]] void enforce_limits() {
  const auto refuse = [](const std::string& limit) {
    const std::string message = formatted(
        "this takes more than the {} that the explorer allows; use a simpler filter, one that skips more "
        "files, or `bergy sql`",
        limit);
    finish_with(bad_request(message).response());
  };
  for (const pid_t server = getppid(); getppid() == server; cancellable_sleep(std::chrono::milliseconds(5))) {
    if (resident_bytes() > kMostWorkerBytes) refuse(formatted("{} GiB of memory", kMostWorkerBytes >> 30));
    if (std::clock() / CLOCKS_PER_SEC >= kMostWorkerCpuTime.count())
      refuse(formatted("{} s of computing", kMostWorkerCpuTime.count()));
  }
  std::_Exit(1);
}

/// A refusal by the Confinement would lose its status on the way through DuckDB.
class AnsweringRefusals final : public ForwardingFileIO {
 public:
  using ForwardingFileIO::ForwardingFileIO;

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    try {
      return ForwardingFileIO::open(location, size_hint);
    } catch (const HttpError& refusal) {
      finish_with(refusal.response());
    }
  }
};

Response do_job(const SqlFunctions& sql) {
  std::ostringstream input;
  input << std::cin.rdbuf();
  WorkerJob job = decode_job(input.view());

  const catalog::SqlCatalogParts parts = catalog::sql_catalog_parts(job.catalog);
  const std::unique_ptr<Metastore> pointers = catalog::make_sql_metastore(parts.database, parts.name);
  Confinement confinement(parts, job.allowed_roots, *pointers);
  const auto metadata = std::make_shared<const TableMetadata>(
      parse_table_metadata(std::move(job.metadata_json), job.metadata_location));
  TableState table =
      confinement.confined(job.table, {job.table.to_string(), job.metadata_location, metadata});
  table.io = std::make_shared<AnsweringRefusals>(table.io);
  return {.body = answer(job.question, table, &sql)};
}

}  // namespace

void run_explorer_worker(const SqlFunctions& sql) {
  // With no folder for temporary files, nothing spills to the disk and nothing is left there.
  setenv("TMPDIR", "/dev/null", 1);
  // The server has given those about the catalog's settings already.
  set_warning_handler([](const std::string&) {});
  Runtime::process().set_limits({.memory_limit = kMostWorkerBytes / 2});
  finish_with(or_refusal([&] {
    run_on_thread(enforce_limits);
    return do_job(sql);
  }));
}

}  // namespace bergy::server
