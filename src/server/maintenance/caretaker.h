// Looks at one table, or runs the next step of its upkeep and records how that went.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "catalog/sql/run_log.h"
#include "server/maintenance/agenda.h"
#include "server/maintenance/guarded_catalog.h"
#include "server/maintenance/namespace_policies.h"
#include "server/maintenance/table_records.h"

namespace bergy::server {

struct Backend;

struct Finding {
  Look look;
  /// Of its best step, if one is ready.
  std::optional<double> rank;
};

/// A table's trouble is recorded. Only a cancellation, or the database's failure, is thrown. Safe to share
/// between threads.
class Caretaker {
 public:
  /// Creates its tables in the database.
  explicit Caretaker(Backend& backend);

  /// Changes no table. Nothing if the name is gone.
  std::optional<Finding> look(const Identifier& name, const NamespacePolicies& policies);

  /// Runs the table's best step in the background, unless another replica is at work there. Returns
  /// whether it ran one, and that succeeded.
  bool work(const Identifier& name, const NamespacePolicies& policies);
  /// Runs the steps that wait for the paused client, as far as they fit before the deadline. Returns whether
  /// it has tried.
  bool work_in_pause(const Identifier& name, const Occasion& occasion,
                     std::chrono::steady_clock::time_point deadline);

  /// Removes what the database still has of dropped tables and old clients.
  void tidy();
  /// For Prometheus.
  std::string metrics_text();

  Ledger ledger;
  Claims claims;
  /// Set it before any work.
  std::string replica;

 private:
  /// A step that did not succeed waits, for twice as long each time.
  struct Rest {
    int64_t until_ms = 0;
    int64_t length_ms = 0;
  };
  /// A table's identity, or for a look its name, and the procedure.
  using StepKey = std::pair<std::string, std::string>;

  maintain::Job job_for(const Identifier& name) const;
  /// Without the steps that rest, or that damage or another owner rules out.
  Agenda agenda_for(maintain::Survey& survey, int64_t waiting_ms, const Occasion& occasion);
  /// Returns whether it ran a step, and that succeeded.
  bool run_best(const Identifier& name, const NamespacePolicies& policies, const Occasion& occasion,
                const Lease& lease, std::optional<std::chrono::steady_clock::time_point> deadline);
  bool run_step(maintain::Survey& survey, const maintain::Need& need);
  /// Call in a catch block. Fills in the run's outcome, and gives the time to try again.
  int64_t note_failure(MaintenanceRun& run, const StepKey& step, const std::string& identity,
                       const std::string& metadata_location);
  int64_t rest(const StepKey& step, std::chrono::milliseconds first, std::chrono::milliseconds longest);
  int64_t resting_until(const StepKey& step);
  void end_rest(const StepKey& step);
  void publish(const std::string& identity, MaintenanceRun& run);

  Backend& backend_;
  GuardedCatalogs catalogs_;
  catalog::RunLog runs_;
  TableRecords records_;
  std::mutex mutex_;
  std::map<StepKey, Rest> rests_;
  /// By procedure and outcome.
  std::map<std::pair<std::string, std::string>, int64_t> run_counts_;
};

}  // namespace bergy::server
