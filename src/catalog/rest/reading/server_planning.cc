#include "catalog/rest/reading/server_planning.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <set>
#include <unordered_map>

#include "base/encodings.h"
#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/backoff.h"
#include "base/runtime/cancellation.h"
#include "bergy/storage/forwarding_file_io.h"
#include "catalog/rest/reading/plan_question.h"
#include "catalog/rest/table_access.h"
#include "format/rest/task_json.h"
#include "table/locations.h"
#include "table/scan/read_rules.h"

namespace bergy::catalog::rest {
namespace {

constexpr std::string_view kPlanRoute = "/namespaces/{namespace}/tables/{table}/plan";
constexpr std::string_view kPlanIdRoute = "/namespaces/{namespace}/tables/{table}/plan/{plan-id}";
constexpr std::string_view kTasksRoute = "/namespaces/{namespace}/tables/{table}/tasks";
constexpr std::string_view kPlanTimeoutProperty = "rest-scan-planning.poll-timeout-ms";

/// One plan, from the request to its last page.
class RemotePlan {
 public:
  /// `about` has the table's name and its authenticator.
  RemotePlan(const Connection& server, Call about, const TableMetadata& metadata, const PlanRequest& request)
      : server_(server), about_(std::move(about)), metadata_(metadata), question_(metadata, request) {}

  void fetch(int64_t timeout_ms) {
    server_.ask(call("POST", kPlanRoute, question_.body()), [&](Json reply) { take_status(reply); });
    if (!is_complete_) await(timeout_ms);
    for (; !pages_.empty(); pages_.pop_front()) {
      server_.ask(call("POST", kTasksRoute, formatted(R"({{"plan-task":{}}})", json_string(pages_.front()))),
                  [&](Json reply) { take_tasks(reply); });
    }
  }

  Call call(std::string_view method, std::string_view route, std::string body = "") const {
    Call result = about_;
    result.method = method;
    result.route = route;
    result.body = std::move(body);
    return result;
  }

  std::vector<ScanTask> tasks;
  std::vector<StorageCredential> credentials;

 private:
  IoError failure(std::string_view what) const {
    return IoError{formatted("{} has not planned the scan of {}: {}", server_.service().name,
                             about_.subject.to_string(), what)};
  }

  void await(int64_t timeout_ms) {
    Backoff backoff({.min_wait_ms = 50, .max_wait_ms = 5000, .total_timeout_ms = timeout_ms});
    try {
      while (!is_complete_) {
        if (!backoff.wait())
          throw failure(formatted("it is still at work; to wait longer, raise {}", kPlanTimeoutProperty));
        server_.ask(call("GET", kPlanIdRoute), [&](Json reply) { take_status(reply); });
      }
    } catch (const Error&) {
      cancel();
      throw;
    }
  }

  void cancel() const {
    try {
      const FinishScope finish;
      server_.send(call("DELETE", kPlanIdRoute));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the server lets a plan expire.
    }
  }

  void take_status(Json reply) {
    if (const auto id = reply.find("plan-id")) about_.plan_id = id->as_string();
    // The specification's first draft called it so.
    const std::string_view status = reply[reply.find("plan-status") ? "plan-status" : "status"].as_view();
    if (status == "submitted") return;
    if (status != "completed") {
      const std::optional<Json> error = reply.find("error");
      throw failure(error ? string_or_empty(*error, "message") : formatted("the plan is {}", status));
    }
    credentials = credentials_in(reply);
    take_tasks(reply);
    is_complete_ = true;
  }

  /// Changes nothing unless the whole page is sound, since one that is not is asked for again.
  void take_tasks(Json reply) {
    if (const auto error = reply.find("error")) throw failure(string_or_empty(*error, "message"));
    std::vector<ScanTask> page = scan_tasks_from_json(reply, metadata_);
    for (const Json task : items_of(reply, "file-scan-tasks")) {
      if (const auto residual = task.find("residual-filter"); residual && !question_.covers(*residual)) {
        throw UnsupportedError(
            formatted("{} plans the scans of {} with a row filter of its own, which bergy cannot enforce",
                      server_.service().name, about_.subject.to_string()));
      }
    }
    for (std::string& token : strings_of(reply, "plan-tasks")) {
      if (!known_pages_.insert(token).second) throw failure("it names one part of the plan twice");
      pages_.push_back(std::move(token));
    }
    std::ranges::move(page, std::back_inserter(tasks));
  }

  const Connection& server_;
  Call about_;
  const TableMetadata& metadata_;
  PlanQuestion question_;
  bool is_complete_ = false;
  std::deque<std::string> pages_;
  std::set<std::string> known_pages_;
};

/// It is the table's storage too, since a task has no room for the credentials of its plan.
class ServerPlanner final : public ForwardingFileIO, public table::ReadRules {
 public:
  ServerPlanner(TableState loaded, std::shared_ptr<const Tables> tables, const Identifier& name,
                const Properties& config)
      : ForwardingFileIO(loaded.io),
        loaded_(std::move(loaded)),
        tables_(std::move(tables)),
        config_(config),
        about_{.subject = name,
               .authenticator = tables_->server().authenticator_for(string_property(config, "token", ""))} {}

  std::vector<ScanTask> plan(const TableState& table, const PlanRequest& request,
                             const PlanFromManifests& from_manifests) override {
    const bool is_staged = table.metadata_location.empty() && !is_loaded(request.snapshot->snapshot_id);
    if (!is_staged && !request.is_for_whole_files) return ask_server(request);
    // The server knows no staged snapshot, and its tasks lack what a rewrite needs.
    std::vector<ScanTask> tasks = from_manifests();
    for (const Snapshot* ancestor : table.metadata->ancestry(request.snapshot->snapshot_id)) {
      if (!is_loaded(ancestor->snapshot_id) && table.metadata_location.empty()) continue;
      list_all_files(*ancestor);
      break;
    }
    for (const ScanTask& task : tasks) {
      if (!storage_of(task.file.path)) refuse_unlisted();
      // The server may have seen that one does not apply, and left it out.
      for (const auto& deletes : task.deletes) allow(deletes->path);
    }
    return tasks;
  }

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    if (const auto io = storage_of(location)) return io->open(location, size_hint);
    require_access_to_manifests();
    if (is_metadata(location)) return loaded_.io->open(location, size_hint);
    if (const Snapshot* current = loaded_.metadata->current_snapshot()) list_all_files(*current);
    if (const auto io = storage_of(location)) return io->open(location, size_hint);
    refuse_unlisted();
  }

  std::unique_ptr<OutputFile> create(const std::string& location) override {
    require_access_to_manifests();
    allow(location);
    return loaded_.io->create(location);
  }

  void remove_all(std::span<const std::string> locations) override { loaded_.io->remove_all(locations); }

 private:
  bool is_loaded(int64_t snapshot_id) const {
    return loaded_.metadata->find_snapshot(snapshot_id) != nullptr;
  }

  bool is_metadata(const std::string& location) const {
    const Location file(location);
    return Location(table::metadata_folder(*loaded_.metadata)).contains(file) ||
           file_name_of(parent_of(location)) == "metadata";
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw UnsupportedError(formatted(
        "{} plans the scans of {} itself (scan-planning-mode=server), and {}. Query the table, or sign in as "
        "someone who may use all of its files",
        tables_->server().service().name, loaded_.name, cause));
  }

  [[noreturn]] void refuse_unlisted() const { refuse("this needs files that its plan does not list"); }

  void require_access_to_manifests() {
    const Snapshot* current = loaded_.metadata->current_snapshot();
    if (has_access_ || current == nullptr || current->manifest_list.empty()) return;
    try {
      loaded_.io->read_all(current->manifest_list);
    } catch (const AccessDeniedError&) {
      refuse("gives no access to its manifests, which this needs");
    } catch (const NotFoundError&) {
      // It has expired since the table was loaded, or whoever needs it will say that it is gone.
    }
    has_access_ = true;
  }

  std::shared_ptr<FileIO> storage_of(const std::string& location) {
    const std::scoped_lock lock(mutex_);
    const auto found = allowed_.find(location);
    return found == allowed_.end() ? nullptr : found->second;
  }

  void allow(const std::string& location) {
    const std::scoped_lock lock(mutex_);
    allowed_.try_emplace(location, loaded_.io);
  }

  void list_all_files(const Snapshot& snapshot) {
    const std::scoped_lock lock(listing_);
    if (listed_snapshots_.contains(snapshot.snapshot_id)) return;
    ask_server({.snapshot = &snapshot});
    listed_snapshots_.insert(snapshot.snapshot_id);
  }

  /// By the metadata as it was loaded, since the server does not know the columns that are staged.
  std::vector<ScanTask> ask_server(const PlanRequest& request) {
    constexpr int64_t kFiveMinutesMs = 300'000;
    if (request.filter.is_never() || request.appended_after_snapshot_id == request.snapshot->snapshot_id)
      return {};
    RemotePlan plan(tables_->server(), about_, *loaded_.metadata, request);
    plan.fetch(integer_property(config_, kPlanTimeoutProperty, kFiveMinutesMs, 1));
    const std::shared_ptr<FileIO> io = storage_for(plan);
    const std::scoped_lock lock(mutex_);
    for (ScanTask& task : plan.tasks) {
      // Such a URL holds a signature, which must reach no message.
      if (scheme_of(task.file.path).starts_with("http")) refuse("gives signed URLs, which bergy cannot read");
      allowed_[task.file.path] = io;
      for (const auto& deletes : task.deletes) allowed_[deletes->path] = io;
    }
    return std::move(plan.tasks);
  }

  std::shared_ptr<FileIO> storage_for(const RemotePlan& plan) const {
    if (plan.credentials.empty()) return loaded_.io;
    Call refresh = plan.call("GET", kCredentialsRoute);
    if (!refresh.plan_id.empty()) refresh.query = "planId=" + percent_encode(refresh.plan_id);
    const auto renew = [tables = tables_, refresh, first = plan.credentials] {
      std::vector<StorageCredential> credentials;
      if (tables->server().serves(refresh.method, refresh.route))
        tables->server().ask_if_present(refresh, [&](Json reply) { credentials = credentials_in(reply); });
      return credentials.empty() ? first : credentials;
    };
    return tables_->storage({.properties = config_, .credentials = plan.credentials, .renew = renew});
  }

  TableState loaded_;
  std::shared_ptr<const Tables> tables_;
  Properties config_;
  Call about_;
  std::atomic<bool> has_access_ = false;
  std::mutex listing_;
  std::set<int64_t> listed_snapshots_;
  std::mutex mutex_;
  /// The files that plans have listed or that we wrote, and the way to each.
  std::unordered_map<std::string, std::shared_ptr<FileIO>> allowed_;
};

}  // namespace

TableState planned_by_server(TableState table, std::shared_ptr<const Tables> tables, const Identifier& name,
                             const Properties& config) {
  const auto planner = std::make_shared<ServerPlanner>(table, std::move(tables), name, config);
  table.io = planner;
  table.rules = planner;
  return table;
}

}  // namespace bergy::catalog::rest
