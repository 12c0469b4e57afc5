#include "server/maintenance/maintainer.h"

#include <algorithm>
#include <ranges>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/threads.h"
#include "base/time/clock.h"
#include "bergy/spec/value_text.h"
#include "maintain/status.h"

namespace bergy::server {
namespace {

using namespace std::chrono_literals;

RuntimeLimits limits_of_share(const MaintenanceOptions& options) {
  constexpr int64_t kMostMemory = int64_t{2} << 30;
  const Runtime all = Runtime::current();
  return {options.threads > 0 ? options.threads : std::max(1, all.threads() / 4),
          std::min(kMostMemory, all.memory_limit() / 4)};
}

/// Requests come over many connections and through any replica, so a client is known by who and what it is.
std::string client_of(const Call& call) {
  constexpr size_t kLongest = 255;
  const std::string client = formatted("{} ({} {})", call.caller.name, call.request.header("user-agent"),
                                       call.request.header("x-client-version"));
  return percent_encode(client, " ()/:").substr(0, kLongest);
}

std::optional<int64_t> snapshot_that_changes_rows(const table::TableCommit& commit) {
  for (const table::MetadataUpdate& change : commit.updates | std::views::reverse) {
    const auto* added = std::get_if<table::update::AddSnapshot>(&change);
    if (added != nullptr && maintain::changes_stored_rows(*added->snapshot))
      return added->snapshot->snapshot_id;
  }
  return std::nullopt;
}

}  // namespace

Maintainer::Maintainer(Backend& backend)
    : backend_(backend),
      caretaker_(backend),
      share_(
          Runtime::current().share({.limits = limits_of_share(backend.options.maintenance),
                                    .cancelled = [this] { return is_stopped_.load(); },
                                    .on_warning = [this](const std::string& text) { log_warning(text); }})) {}

Maintainer::~Maintainer() {
  stop();
  if (thread_.valid()) thread_.wait();
}

void Maintainer::start(std::string replica) {
  caretaker_.replica = std::move(replica);
  thread_ = run_on_thread([this] { run(); });
}

void Maintainer::stop() {
  const std::scoped_lock lock(mutex_);
  is_stopped_ = true;
  woken_.notify_all();
}

void Maintainer::note_load(Call& call) {
  // The explorer's page never writes.
  if (call.request.header("sec-fetch-site") == "same-origin") return;
  const std::string client = client_of(call);
  try {
    if (caretaker_.claims.is_news(call.name, client, false) && call.may(Right::kWrite, call.name) &&
        backend_.pointers->find(call.name))
      caretaker_.claims.note(call.name, client, false);
  } catch (const IoError& error) {
    // A database that is full can still be read, and takes no commit of maintenance either.
    log_warning(error.what());
  } catch (const CommitUnknownError& error) {
    log_warning(error.what());
  }
}

void Maintainer::after_commit(Call& call, const std::vector<table::TableCommit>& commits,
                              std::vector<CachedTablePtr>& tables) {
  const Clock::time_point deadline = Clock::now() + backend_.options.maintenance.longest_pause;
  for (size_t i = 0; i < commits.size(); ++i) {
    const Identifier& name = commits[i].name;
    try {
      const Occasion occasion{client_of(call), snapshot_that_changes_rows(commits[i])};
      const bool changes_rows = occasion.changing_snapshot_id.has_value();
      if (caretaker_.claims.is_news(name, occasion.paused_client, changes_rows))
        caretaker_.claims.note(name, occasion.paused_client, changes_rows);
      // A client that only stages a snapshot or sets a property is likely in the middle of something.
      const bool moves_main =
          std::ranges::any_of(commits[i].updates, [](const table::MetadataUpdate& change) {
            const auto* moved = std::get_if<table::update::SetSnapshotRef>(&change);
            return moved != nullptr && moved->name == kMainBranch;
          });
      if (moves_main) pause(name, occasion, deadline, tables[i]);
    } catch (const std::exception& error) {
      log_warning(formatted("{} was not maintained behind a commit: {}", name.to_string(), error.what()));
    }
    wake(name);
  }
}

void Maintainer::pause(const Identifier& name, const Occasion& occasion, Clock::time_point deadline,
                       CachedTablePtr& table) {
  const Clock::time_point began = Clock::now();
  {
    const std::scoped_lock lock(mutex_);
    if (began >= deadline || began < next_pause_[name] || pauses_ >= share_.threads()) return;
    ++pauses_;
  }
  const auto end_pause = [&](bool has_worked) {
    const std::scoped_lock lock(mutex_);
    --pauses_;
    // A table's writers wait for a fifth of the time at most.
    if (has_worked) next_pause_[name] = began + (5 * (Clock::now() - began));
  };
  bool has_worked = false;
  try {
    const Runtime::Scope scope(share_);
    has_worked = caretaker_.work_in_pause(name, occasion, deadline);
  } catch (const std::exception& error) {
    has_worked = true;
    log_warning(formatted("the maintenance of {} was cut short: {}", name.to_string(), error.what()));
  }
  end_pause(has_worked);
  // The client may base its next write on the answer.
  if (CachedTablePtr newer = has_worked ? backend_.tables.load(name) : nullptr;
      newer && newer->state.metadata->table_uuid == table->state.metadata->table_uuid)
    table = std::move(newer);
}

void Maintainer::wake(const Identifier& name, bool is_paced) {
  const std::scoped_lock lock(mutex_);
  const auto paced = next_look_.find(name);
  if (!is_paced) pending_.erase(name);
  if (pending_.try_emplace(name, is_paced && paced != next_look_.end() ? paced->second : Clock::now()).second)
    woken_.notify_all();
}

void Maintainer::run() {
  const Runtime::Scope scope(share_);
  while (!is_stopped_) {
    Clock::time_point earliest = Clock::now();
    try {
      const NamespacePolicies policies(backend_.parts);
      if (Clock::now() >= next_poll_) poll(policies);
      look_at_some(policies);
      work_on_best(policies);
    } catch (const std::exception& error) {
      if (!is_stopped_) log_warning(formatted("maintenance waits for 5 seconds: {}", error.what()));
      earliest = Clock::now() + 5s;
    }
    std::unique_lock lock(mutex_);
    while (!is_stopped_) {
      Clock::time_point next = ranks_.empty() ? next_poll_ : earliest;
      for (const auto& [name, time] : pending_) next = std::min(next, time);
      next = std::max(next, earliest);
      if (next <= Clock::now()) break;
      woken_.wait_until(lock, next);
    }
  }
}

/// Commits through other replicas, or past the server, show only in the database.
void Maintainer::poll(const NamespacePolicies& policies) {
  const Clock::time_point began = Clock::now();
  const std::vector<Identifier> names = caretaker_.ledger.tables_to_look_at(policies.digest());
  const Clock::time_point now = Clock::now();
  // However many tables there are, asking takes about a 3,000th of the time.
  next_poll_ = now + std::clamp<Clock::duration>(3000 * (now - began), 1s, 1min);
  for (const Identifier& name : names) {
    if (!ranks_.contains(name)) wake(name);
  }
  if (now >= next_tidying_) {
    next_tidying_ = now + 1h;
    caretaker_.tidy();
  }
  const std::scoped_lock lock(mutex_);
  for (auto* times : {&next_look_, &next_pause_})
    std::erase_if(*times, [&](const auto& each) { return each.second < now; });
}

void Maintainer::look_at_some(const NamespacePolicies& policies) {
  constexpr size_t kMostLooks = 200;
  const Clock::time_point end = Clock::now() + 1s;
  std::vector<std::pair<Clock::time_point, Identifier>> due;
  {
    const std::scoped_lock lock(mutex_);
    const Clock::time_point now = Clock::now();
    for (const auto& [name, time] : pending_) {
      if (time <= now) due.emplace_back(time, name);
    }
  }
  std::ranges::sort(due);
  std::vector<Look> looks;
  for (const auto& [time, name] : due) {
    const Clock::time_point began = Clock::now();
    if (looks.size() >= kMostLooks || (began >= end && !looks.empty())) break;
    {
      const std::scoped_lock lock(mutex_);
      pending_.erase(name);
    }
    std::optional<Finding> finding = caretaker_.look(name, policies);
    ranks_.erase(name);
    if (!finding) continue;
    if (finding->rank) ranks_[name] = *finding->rank;
    looks.push_back(std::move(finding->look));
    // A table that is written all the time is looked at for a twentieth of it at most.
    const Clock::time_point next = began + std::max<Clock::duration>(1s, 20 * (Clock::now() - began));
    const std::scoped_lock lock(mutex_);
    next_look_[name] = next;
    if (const auto woken = pending_.find(name); woken != pending_.end()) woken->second = next;
  }
  caretaker_.ledger.record(looks);
}

void Maintainer::work_on_best(const NamespacePolicies& policies) {
  if (ranks_.empty()) return;
  const Identifier name =
      ranks_.extract(std::ranges::max_element(ranks_, {}, [](const auto& each) { return each.second; }))
          .key();
  // If another replica has the table, or nothing was ready after all, the next look is not hurried.
  wake(name, /*is_paced=*/!caretaker_.work(name, policies));
}

void Maintainer::catch_up() {
  const Runtime::Scope scope(share_);
  const NamespacePolicies policies(backend_.parts);
  for (const Identifier& name : caretaker_.ledger.tables_to_look_at(policies.digest())) {
    while (const std::optional<Finding> finding = caretaker_.look(name, policies)) {
      caretaker_.ledger.record({&finding->look, 1});
      if (!finding->rank || !caretaker_.work(name, policies)) break;
    }
  }
}

void Maintainer::log_warning(const std::string& message) const {
  if (!backend_.options.log) return;
  JsonWriter out;
  out.begin_object().key("time").string(to_text(now_ms() * 1000, types::timestamptz()));
  try {
    backend_.options.log(
        out.key("warning").string(maintain::storable_message(message)).end_object().finish());
  } catch (const Error&) {
    // A log that cannot be written stops neither maintenance nor the answer to a commit.
  }
}

}  // namespace bergy::server
