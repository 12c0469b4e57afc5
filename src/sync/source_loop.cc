// Reads a source's batches, and commits each while the next is read.
#include <atomic>
#include <future>
#include <mutex>

#include "base/runtime/cancellation.h"
#include "base/runtime/threads.h"
#include "base/time/clock.h"
#include "bergy/engine/sync_source.h"
#include "bergy/sync.h"
#include "sync/batch_writer.h"
#include "sync/copying_source.h"
#include "sync/run.h"
#include "sync/target.h"

namespace bergy::syncing {
namespace {

/// The run, the target and the writer belong to the commit in flight, and to the reading thread while there
/// is none.
class SourceLoop {
 public:
  SourceLoop(Catalog& catalog, SyncSource& source, const SyncOptions& options)
      : source_(source),
        options_(options),
        run_(options),
        target_(catalog, options),
        writer_(target_, options) {}

  SyncProgress run() {
    return run_.keep_going([this] {
      try {
        run_from_start();
      } catch (const MissingRowError& error) {
        auto* const copying = dynamic_cast<CopyingSource*>(&source_);
        if (copying == nullptr) throw;
        copying->copy_again(error.table);
        throw Setback(error.table.to_string() + " lacks a row that the source has updated");
      }
    });
  }

 private:
  void run_from_start() {
    start();
    try {
      read_and_commit();
    } catch (...) {
      // A commit that fails also ends the read, so its error comes first.
      if (in_flight_.valid()) in_flight_.get();
      throw;
    }
  }

  void start() {
    {
      const std::scoped_lock lock(mutex_);
      in_flight_ = {};
      has_commit_failed_ = false;
      writer_.forget_positions();
      run_.with_setbacks([&] { target_.check_rejects_table(); });
    }
    source_.start([this](const Identifier& table) { return find(table); });
    run_.note_connected();
  }

  std::optional<SyncedTable> find(const Identifier& name) {
    const std::scoped_lock lock(mutex_);
    if (in_flight_.valid()) in_flight_.get();
    std::optional<SyncedTable> table;
    run_.with_setbacks([&] { table = writer_.find(name); });
    return table;
  }

  void read_and_commit() {
    while (true) {
      auto [batch, pace] = read();
      const bool is_last = options_.once && batch.is_caught_up;
      has_caught_up_ = has_caught_up_ || batch.is_caught_up;
      await_commit();
      begin_commit([this, batch = std::move(batch), pace]() mutable { commit(std::move(batch), pace); });
      if (is_last) break;
    }
    await_commit();
    begin_commit([this] { keep_up([this] { return target_.finish_upkeep(); }); });
    await_commit();
    source_.keep_alive();  // Its last chance to pass the confirmation on.
  }

  std::pair<SourceBatch, Pace> read() {
    const CancelScope scope([this] { return has_commit_failed_.load(); });
    throw_if_cancelled();
    const int64_t began_ms = now_ms();
    const auto deadline = std::chrono::steady_clock::now() + options_.commit_every;
    // What was waiting at the start need not wait for the interval too.
    const bool until_caught_up = options_.once || !has_caught_up_;
    SourceBatch batch = source_.read(deadline, options_.commit_size, until_caught_up);
    // A batch that is filled by changes as they come is no backlog, however soon it is full.
    const bool is_full =
        std::chrono::steady_clock::now() < deadline && !(until_caught_up && batch.is_caught_up);
    const bool was_waiting = batch.source_time_ms && *batch.source_time_ms < began_ms;
    return {std::move(batch), is_full && was_waiting ? Pace::kBehind : Pace::kAbreast};
  }

  void await_commit() {
    if (!in_flight_.valid()) return;
    while (in_flight_.wait_for(std::chrono::seconds(1)) == std::future_status::timeout) source_.keep_alive();
    in_flight_.get();
  }

  void begin_commit(std::function<void()> work) {
    throw_if_cancelled();
    const std::scoped_lock lock(mutex_);
    in_flight_ = run_on_thread([this, work = std::move(work), outer = CancelScope::current()] {
      const CancelScope scope(outer);
      try {
        work();
      } catch (...) {
        has_commit_failed_ = true;
        throw;
      }
    });
  }

  void commit(SourceBatch batch, Pace pace) {
    BatchOutcome outcome;
    run_.with_setbacks([&] { outcome = writer_.write(batch); });
    run_.note_batch(outcome);
    source_.confirm(batch.end);
    batch = {};  // A compaction needs the memory.
    keep_up([&] { return target_.keep_up(pace); });
  }

  void keep_up(const std::function<int64_t()>& steps) {
    run_.with_setbacks([&] { run_.count_upkeep(steps); });
  }

  SyncSource& source_;
  const SyncOptions& options_;
  SyncRun run_;
  Target target_;
  BatchWriter writer_;
  bool has_caught_up_ = false;
  std::atomic<bool> has_commit_failed_ = false;
  /// For a source that asks about tables from threads of its own.
  std::mutex mutex_;
  std::shared_future<void> in_flight_;
};

}  // namespace
}  // namespace bergy::syncing

bergy::SyncProgress bergy::sync(Catalog& catalog, SyncSource& source, const SyncOptions& options) {
  if (options.load)
    throw InvalidInputError("the options that say how files are loaded are only for a folder or a topic");
  return syncing::SourceLoop(catalog, source, options).run();
}
