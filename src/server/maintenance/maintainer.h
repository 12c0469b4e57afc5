// Looks after all of the catalog's tables: on a thread of its own, and behind the commits of their writers.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <future>
#include <map>
#include <mutex>

#include "bergy/runtime.h"
#include "server/call.h"
#include "server/maintenance/caretaker.h"

namespace bergy::server {

/// Safe to share between threads.
class Maintainer {
 public:
  explicit Maintainer(Backend& backend);
  Maintainer(const Maintainer&) = delete;
  Maintainer& operator=(const Maintainer&) = delete;
  /// Waits for its thread.
  ~Maintainer();

  /// `replica` names this server in the runs.
  void start(std::string replica);
  /// Cancels its work, also that in pauses.
  void stop();

  /// Call before the table of the call's path is loaded.
  void note_load(Call& call);
  /// Call once the commits have landed, with no lock held. It may maintain their tables, and then puts the
  /// newer versions in `tables`. It throws nothing, since the client must hear of its success.
  void after_commit(Call& call, const std::vector<table::TableCommit>& commits,
                    std::vector<CachedTablePtr>& tables);

  /// Without a thread, for tests: looks at all that has changed, and runs the steps that are ready.
  void catch_up();

  std::string metrics_text() { return caretaker_.metrics_text(); }

 private:
  using Clock = std::chrono::steady_clock;

  void run();
  void poll(const NamespacePolicies& policies);
  void wake(const Identifier& name, bool is_paced = true);
  void look_at_some(const NamespacePolicies& policies);
  void work_on_best(const NamespacePolicies& policies);
  void pause(const Identifier& name, const Occasion& occasion, Clock::time_point deadline,
             CachedTablePtr& table);
  void log_warning(const std::string& message) const;

  Backend& backend_;
  Caretaker caretaker_;
  std::atomic<bool> is_stopped_ = false;
  Runtime share_;
  std::future<void> thread_;

  std::mutex mutex_;
  std::condition_variable woken_;
  /// The tables to look at, each with its earliest time.
  std::map<Identifier, Clock::time_point> pending_;
  /// When a table may next be looked at, and when a writer of it may next be paused.
  std::map<Identifier, Clock::time_point> next_look_;
  std::map<Identifier, Clock::time_point> next_pause_;
  int pauses_ = 0;

  // Only the maintainer's own thread uses these.
  /// The tables with a step that is ready, and its rank.
  std::map<Identifier, double> ranks_;
  Clock::time_point next_poll_;
  Clock::time_point next_tidying_;
};

}  // namespace bergy::server
