#include "server/maintenance/caretaker.h"

#include <algorithm>
#include <cmath>

#include "base/formatted.h"
#include "base/plural.h"
#include "base/runtime/cancellation.h"
#include "base/time/clock.h"
#include "bergy/spec/value_text.h"
#include "catalog/ownership/ownership.h"
#include "catalog/rest/run_json.h"
#include "maintain/status.h"
#include "server/backend.h"

namespace bergy::server {
namespace {

using namespace std::chrono_literals;

/// In place of a procedure, for a table that cannot even be looked at.
constexpr const char* kLookProcedure = "look";

void add_results(MaintenanceRun& run, const std::vector<UpkeepStep>& steps) {
  std::vector<std::string> results;
  for (const UpkeepStep& step : steps) {
    results.push_back(describe(step));
    run.rewritten_bytes += step.rewritten_bytes;
    run.freed_bytes += step.freed_bytes;
  }
  run.outcome = "done";
  run.result = steps.empty() ? "nothing to do" : join(results, "; ");
}

/// Whether the same step would be chosen again at once, and again, without end.
bool was_in_vain(maintain::Remedy remedy, const std::vector<UpkeepStep>& steps) {
  return steps.empty() || (remedy == maintain::Remedy::kMergeSmallFiles && steps.size() == 1 &&
                           steps[0].after >= steps[0].before);
}

}  // namespace

Caretaker::Caretaker(Backend& backend)
    : ledger(backend.parts.database, backend.parts.name),
      claims(backend.parts.database, backend.parts.name, backend.options.maintenance.writer_timeout),
      backend_(backend),
      catalogs_(backend.parts, backend.confinement),
      runs_(backend.parts.database, backend.parts.name),
      records_(backend.parts.database, backend.parts.name) {
  ledger.create();
  claims.create();
  runs_.create();
  records_.create();
}

maintain::Job Caretaker::job_for(const Identifier& name) const {
  // A writer needs the history back to the snapshot that it began at.
  return {.catalog = catalogs_.with_guard(),
          .name = name,
          .least_history_ms = backend_.options.maintenance.writer_timeout.count()};
}

Agenda Caretaker::agenda_for(maintain::Survey& survey, int64_t waiting_ms, const Occasion& occasion) {
  const std::string identity = catalog::lasting_identity(survey.metadata());
  const TableRecord record = records_.find(identity);
  const auto met_damage = [&](const maintain::Need& need) {
    return need.due_ms <= survey.now && maintain::procedure_of(need.remedy) == record.damage.procedure;
  };
  const bool is_damaged = !record.damage.message.empty() &&
                          std::ranges::any_of(maintain::needs_of(survey, record.sweeps), met_damage);
  if (!is_damaged && !record.damage.message.empty()) records_.set_damage(identity, {});
  Agenda agenda = agenda_of(survey, record.sweeps, waiting_ms, claims, occasion,
                            backend_.options.maintenance.writer_timeout.count());
  // Its files may be another catalog's too, whose clean-up would not know of ours. A second name can go with
  // no change to this table or its namespace, so it is looked at again.
  if (!agenda.ready.empty() &&
      catalog::reason_to_keep_files(*survey.job.catalog, survey.job.name, survey.table))
    return {.due_ms = survey.now + std::chrono::milliseconds(1h).count()};
  // The history of a damaged table is its way back, so only the step that met the damage is tried again.
  if (is_damaged) std::erase_if(agenda.ready, std::not_fn(met_damage));
  std::erase_if(agenda.ready, [&](const maintain::Need& need) {
    const int64_t until_ms = resting_until({identity, std::string(maintain::procedure_of(need.remedy))});
    if (until_ms > survey.now) agenda.due_ms = std::min(agenda.due_ms, until_ms);
    return until_ms > survey.now;
  });
  return agenda;
}

std::optional<Finding> Caretaker::look(const Identifier& name, const NamespacePolicies& policies) {
  const std::optional<CatalogEntry> entry = backend_.pointers->find(name);
  if (!entry) return std::nullopt;
  Finding finding{{name, entry->metadata_location, policies.digest()}};
  if (entry->kind != EntryKind::kTable) return finding;
  const int64_t waiting_ms = ledger.waiting_ms(name);
  const StepKey step{name.to_string(), kLookProcedure};
  std::string& identity = finding.look.identity = entry->metadata_location;
  MaintenanceRun run{.name = name,
                     .procedure = kLookProcedure,
                     .reason = "the table or a policy has changed",
                     .started_ms = now_ms()};
  try {
    const maintain::Job job = job_for(name);
    TableState table = job.load();
    identity = catalog::lasting_identity(*table.metadata);
    maintain::Survey survey(job, std::move(table), policies.of(name.parent));
    const Agenda agenda = agenda_for(survey, waiting_ms, {});
    finding.look.waiting_ms = agenda.waiting_ms;
    finding.look.due_ms = agenda.due_ms;
    if (!agenda.ready.empty()) {
      finding.rank = agenda.ready.front().rank();
      // If this replica has not come to it by then, another may.
      finding.look.due_ms = survey.now + backend_.options.maintenance.lease.count();
    }
    end_rest(step);
  } catch (const Error&) {
    throw_if_cancelled();
    // A table that is written to all the time would otherwise fill its log with one failure.
    finding.look.due_ms = resting_until(step);
    if (finding.look.due_ms > now_ms()) return finding;
    finding.look.due_ms = note_failure(run, step, identity, entry->metadata_location);
    if (run.outcome != "yielded") publish(identity, run);
  }
  return finding;
}

bool Caretaker::work(const Identifier& name, const NamespacePolicies& policies) {
  const Lease lease(ledger, name, backend_.options.maintenance.lease);
  return lease.is_held() && run_best(name, policies, {}, lease, std::nullopt);
}

bool Caretaker::work_in_pause(const Identifier& name, const Occasion& occasion,
                              std::chrono::steady_clock::time_point deadline) {
  const int64_t waiting_ms = ledger.waiting_ms(name);
  if (waiting_ms == 0 || !claims.is_worth_pausing(name, occasion) ||
      claims.blocked_until(name, occasion, waiting_ms) > 0)
    return false;
  const Lease lease(ledger, name, backend_.options.maintenance.lease);
  if (!lease.is_held()) return false;
  const NamespacePolicies policies(backend_.parts);
  while (run_best(name, policies, occasion, lease, deadline)) {
  }
  return true;
}

bool Caretaker::run_best(const Identifier& name, const NamespacePolicies& policies, const Occasion& occasion,
                         const Lease& lease, std::optional<std::chrono::steady_clock::time_point> deadline) {
  // A run should not keep the other tables waiting for much more than this.
  constexpr int64_t kLongestRunMs = 30'000;
  const auto time_left_ms = [&] {
    return std::chrono::floor<std::chrono::milliseconds>(*deadline - std::chrono::steady_clock::now())
        .count();
  };
  const int64_t waiting_ms = ledger.waiting_ms(name);
  maintain::Job job = job_for(name);
  job.resources.cancelled = [&] { return !lease.is_held() || (deadline && time_left_ms() <= 0); };
  std::optional<maintain::Survey> survey;
  std::vector<maintain::Need> ready;
  try {
    const CancelScope scope(job.resources.cancelled);
    survey.emplace(job, policies.of(name.parent));
    survey->bytes_at_once = maintain::bytes_rewritten_in(deadline ? time_left_ms() / 2 : kLongestRunMs);
    ready = agenda_for(*survey, waiting_ms, occasion).ready;
  } catch (const Error&) {
    throw_if_cancelled();
    return false;  // The next look meets it too, and records it.
  }
  if (deadline)
    std::erase_if(ready,
                  [&](const auto& need) { return need.cost_ms > static_cast<double>(time_left_ms()); });
  if (ready.empty()) return false;

  const maintain::Need& need = ready.front();
  if (maintain::adds_snapshot(need.remedy)) {
    survey->job.catalog = catalogs_.with_guard([&] {
      if (claims.blocked_until(name, occasion, waiting_ms) > 0)
        throw ConflictError("a client that may write has loaded the table meanwhile");
    });
  }
  return run_step(*survey, need);
}

bool Caretaker::run_step(maintain::Survey& survey, const maintain::Need& need) {
  const std::string identity = catalog::lasting_identity(survey.metadata());
  TableRecord record = records_.find(identity);
  MaintenanceRun run{.name = survey.job.name,
                     .procedure = std::string(maintain::procedure_of(need.remedy)),
                     .reason = need.reason,
                     .started_ms = now_ms(),
                     .estimated_gain = std::llround(need.gain_ms),
                     .estimated_cost = std::llround(need.cost_ms)};
  const StepKey step{identity, run.procedure};
  survey.job.summary = {{std::string(table::kUpkeepSummaryKey), run.procedure},
                        {formatted("{}.reason", table::kUpkeepSummaryKey), run.reason}};
  std::vector<UpkeepStep> steps;
  try {
    const CancelScope scope(survey.job.resources.cancelled);
    steps = maintain::carry_out(need.remedy, survey);
  } catch (const std::exception&) {
    throw_if_cancelled();
    note_failure(run, step, identity, survey.table.metadata_location);
    publish(identity, run);
    return false;
  }
  add_results(run, steps);
  if (record.sweeps.note(need.remedy, survey)) {
    records_.set_sweeps(identity, record.sweeps);
    end_rest(step);
  } else if (was_in_vain(need.remedy, steps)) {
    rest(step, 2s, 24h);
  } else {
    end_rest(step);
  }
  if (!record.damage.message.empty()) records_.set_damage(identity, {});
  publish(identity, run);
  return true;
}

int64_t Caretaker::note_failure(MaintenanceRun& run, const StepKey& step, const std::string& identity,
                                const std::string& metadata_location) {
  bool lacks_file = false;
  try {
    throw;
  } catch (const CancelledError&) {
    run.outcome = "yielded";
    run.result = "its time or its lease ran out";
  } catch (const std::exception& error) {
    run.outcome = dynamic_cast<const ConflictError*>(&error) != nullptr ? "yielded" : "failed";
    run.result = maintain::storable_message(error.what());
    lacks_file = dynamic_cast<const NotFoundError*>(&error) != nullptr ||
                 dynamic_cast<const CorruptFileError*>(&error) != nullptr;
  }
  if (lacks_file) {
    // Another's drop or expiry takes files away too, but does not do so twice in a row.
    const std::optional<CatalogEntry> entry = backend_.pointers->find(run.name);
    const bool is_certain =
        entry && (entry->metadata_location == metadata_location || resting_until(step) > 0);
    run.outcome = is_certain ? "damaged" : "yielded";
    if (is_certain) records_.set_damage(identity, {run.result, run.procedure});
  }
  return run.outcome == "yielded" ? rest(step, 1s, 5min) : rest(step, 1min, 6h);
}

int64_t Caretaker::rest(const StepKey& step, std::chrono::milliseconds first,
                        std::chrono::milliseconds longest) {
  const std::scoped_lock lock(mutex_);
  Rest& rest = rests_[step];
  rest.length_ms = std::clamp(2 * rest.length_ms, first.count(), longest.count());
  return rest.until_ms = now_ms() + rest.length_ms;
}

int64_t Caretaker::resting_until(const StepKey& step) {
  const std::scoped_lock lock(mutex_);
  const auto found = rests_.find(step);
  return found == rests_.end() ? 0 : found->second.until_ms;
}

void Caretaker::end_rest(const StepKey& step) {
  const std::scoped_lock lock(mutex_);
  rests_.erase(step);
}

void Caretaker::publish(const std::string& identity, MaintenanceRun& run) {
  run.duration_ms = now_ms() - run.started_ms;
  run.replica = replica;
  runs_.add(identity, run);
  {
    const std::scoped_lock lock(mutex_);
    ++run_counts_[{run.procedure, run.outcome}];
  }
  if (!backend_.options.log) return;
  JsonWriter out;
  out.begin_object().key("time").string(to_text(now_ms() * 1000, types::timestamptz()));
  catalog::rest::write_members(out.key("maintenance").begin_object(), run);
  backend_.options.log(out.end_object().end_object().finish());
}

void Caretaker::tidy() {
  // A dropped table may be brought back. And a renamed one is known by its old name until the next tidying,
  // by when it has been looked at under the new one.
  const int64_t before_ms = now_ms() - (30 * maintain::kDayMs);
  runs_.forget_unknown_tables(Ledger::kSqlName, before_ms);
  records_.forget_unknown_tables(Ledger::kSqlName, before_ms);
  ledger.forget_missing_tables();
  claims.forget_missing_tables();
  claims.forget_old_clients();
  const std::scoped_lock lock(mutex_);
  std::erase_if(rests_, [](const auto& rest) { return rest.second.until_ms < now_ms() - maintain::kDayMs; });
}

std::string Caretaker::metrics_text() {
  const std::scoped_lock lock(mutex_);
  std::string text = "# TYPE bergy_maintenance_runs_total counter\n";
  for (const auto& [labels, count] : run_counts_) {
    text += formatted("bergy_maintenance_runs_total{{procedure=\"{}\",outcome=\"{}\"}} {}\n", labels.first,
                      labels.second, count);
  }
  return text;
}

}  // namespace bergy::server
