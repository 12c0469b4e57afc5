#include "cli/sync/command.h"

#include <malloc.h>
#include <sys/prctl.h>

#include <cstdlib>

#include "base/formatted.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/sync/metrics.h"
#include "cli/sync/progress_line.h"
#include "sql/session/workspace.h"

namespace bergy::cli {
namespace {

std::chrono::milliseconds parse_interval(std::string_view text) {
  constexpr int64_t kLongestMs = 86'400'000;
  const int64_t interval_ms = parse_duration_ms(text).value_or(0);
  if (interval_ms <= 0 || interval_ms > kLongestMs)
    throw UsageError(
        formatted("--commit-every takes a time such as 500ms, 10s or 5m, up to 24h, not '{}'", text));
  return std::chrono::milliseconds(interval_ms);
}

SyncOptions sync_options(const SyncFlags& flags) {
  constexpr int64_t kSmallestBatch = 1000;
  SyncOptions options = flags.options;
  options.tables = split_list(options.tables);
  options.properties = parse_pairs("--property", flags.properties);
  options.kafka = parse_pairs("--kafka", flags.kafka);
  options.record_columns = split_list(options.record_columns);
  if (!flags.commit_every.empty()) options.commit_every = parse_interval(flags.commit_every);
  if (!flags.commit_size.empty()) {
    options.commit_size = parse_size(flags.commit_size).value_or(0);
    if (options.commit_size < kSmallestBatch) {
      throw UsageError(
          formatted("--commit-size takes a size of 1kB or more, such as 64MB, not '{}'", flags.commit_size));
    }
  }
  if (!flags.rejects.empty()) options.rejects = parse_table_name(flags.rejects);
  if (flags.has_folder_flags) options.load = load_options(flags.load);
  options.stop = is_interrupted;
  options.on_note = [](const std::string& line) { print_note(printable(line)); };
  options.reword = with_flags;
  return options;
}

/// Each batch is built on one thread and written on others. With a heap for each, the process would in time
/// hold the peak of every one, which is twice what it needs. It must come before Arrow's first allocation.
void share_one_heap() {
  constexpr int kLargestFromHeap = 32 << 20;
  constexpr int kMostKeptFree = 256 << 20;
  setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 0);
  mallopt(M_ARENA_MAX, 1);
  // The next batch reuses the pages.
  mallopt(M_MMAP_THRESHOLD, kLargestFromHeap);
  mallopt(M_TRIM_THRESHOLD, kMostKeptFree);
  // Huge pages would be half used, and come to a third of the memory.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

}  // namespace

void run_sync(const SyncFlags& flags) {
  parse_table_name(flags.target);  // For its error.
  SyncOptions options = sync_options(flags);
  share_one_heap();
  CatalogSet catalogs(open_catalog(catalog_options(flags.load.catalog)),
                      other_catalogs(flags.load.catalog, {}), std::string(sql::kCatalogAlias));
  Catalog catalog = catalogs.catalog();

  const InterruptScope interrupts;
  std::optional<MetricsEndpoint> metrics;
  if (flags.metrics_port) {
    metrics.emplace(flags.metrics_host, *flags.metrics_port, options.name);
    print_note(formatted("The metrics are at {}", metrics->url()));
  }
  ProgressLine line(options.once);
  options.on_progress = [&](const SyncProgress& progress) {
    if (metrics) metrics->update(progress);
    line.update(progress);
  };
  const SyncProgress done = sync(catalog, flags.source, flags.target, options);
  // A signal is how a sync is meant to end, but it leaves any of the others unfinished.
  const bool is_endless = !options.once && !options.verify && !options.drop_slot;
  if (!is_endless && is_interrupted()) throw CancelledError("the sync was stopped before it had finished");
  if (!options.verify && !options.drop_slot)
    print_note(formatted("{}: {}", options.once ? "caught up" : "stopped", describe_totals(done)));
}

}  // namespace bergy::cli
