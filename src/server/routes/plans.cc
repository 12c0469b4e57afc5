// Plans scans for REST clients, a page of tasks at a time, keeping no state between requests.
#include "base/encodings.h"
#include "base/random.h"
#include "bergy/engine/planning.h"
#include "bergy/spec/schemas.h"
#include "format/rest/predicate_json.h"
#include "format/rest/task_json.h"
#include "server/routes/table_results.h"

namespace bergy::server {
namespace {

constexpr size_t kTasksPerPage = 10'000;

/// A request tied to one snapshot. Plan ids and plan tasks are this, encoded, so that any replica can go on
/// with a plan, and none keeps anything.
struct PlanTicket {
  std::string request;
  std::optional<int64_t> snapshot_id;
  size_t first_task = 0;

  std::string encode() const {
    JsonWriter out;
    out.begin_object().key("request").raw(request).key("first").integer(static_cast<int64_t>(first_task));
    if (snapshot_id) out.key("snapshot").integer(*snapshot_id);
    return to_base64url(out.end_object().finish());
  }

  static PlanTicket decode(std::string_view text, const std::string& error_type) {
    try {
      const JsonDocument document(from_base64url(text).value_or(""));
      const Json json = document.root();
      return {json["request"].to_text(), find_int64(json, "snapshot"),
              static_cast<size_t>(json["first"].as_int64())};
    } catch (const CorruptFileError&) {
      throw HttpError(404, error_type, "there is no such plan");
    }
  }
};

PlanRequest read_plan_request(Json json, const TableState& table, std::optional<int64_t> snapshot_id) {
  SelectedSnapshot selected{nullptr, &table.metadata->schema()};
  try {
    if (snapshot_id) selected = select_snapshot(table, {.snapshot_id = snapshot_id});
  } catch (const NotFoundError& error) {
    throw bad_request(error.what());
  }
  const bool uses_snapshot_schema = json.find("use-snapshot-schema") && json["use-snapshot-schema"].as_bool();
  const Schema& schema = uses_snapshot_schema ? *selected.schema : table.metadata->schema();
  PlanRequest request{.snapshot = selected.snapshot,
                      .appended_after_snapshot_id = find_int64(json, "start-snapshot-id")};
  if (request.appended_after_snapshot_id.has_value() != json.find("end-snapshot-id").has_value() ||
      (request.appended_after_snapshot_id && json.find("snapshot-id"))) {
    throw bad_request("give snapshot-id, or both start-snapshot-id and end-snapshot-id");
  }
  if (const auto filter = json.find("filter")) request.filter = filter_from_json(*filter, schema);
  for (const std::string& name : strings_of(json, "stats-fields"))
    request.stats_of->push_back(require_field(schema, name).id);
  return request;
}

/// Writes the members of ScanTasks.
void write_plan(JsonWriter& out, Call& call, const CachedTable& cached, const PlanTicket& ticket) {
  const TableState table = call.backend.confinement.confined(call.name, cached.state);
  PlanRequest request;
  std::string filter_json = "true";
  read_request_json(ticket.request, [&](Json json) {
    request = read_plan_request(json, table, ticket.snapshot_id);
    if (const auto filter = json.find("filter")) filter_json = filter->to_text();
  });
  const std::vector<ScanTask> tasks = plan_files(table, request).tasks;
  const size_t first = std::min(ticket.first_task, tasks.size());
  write_scan_tasks(out, std::span(tasks).subspan(first, std::min(kTasksPerPage, tasks.size() - first)),
                   *table.metadata, *request.stats_of, filter_json);
  out.key("plan-tasks").begin_array();
  for (size_t next = kTasksPerPage; first == 0 && next < tasks.size(); next += kTasksPerPage)
    out.string(PlanTicket{ticket.request, ticket.snapshot_id, next}.encode());
  out.end_array();
}

Response completed_plan(Call& call, const CachedTable& table, const PlanTicket& ticket,
                        const std::string& plan_id) {
  JsonWriter out;
  out.begin_object().key("status").string("completed");
  if (!plan_id.empty()) out.key("plan-id").string(plan_id);
  write_plan(out, call, table, ticket);
  write_credentials(out, call, *table.state.metadata);
  return {.body = out.end_object().finish()};
}

Response plan_scan(Call& call) {
  constexpr size_t kLongestPlanId = 2000;
  const CachedTablePtr table = call.require_table(call.name);
  PlanTicket ticket;
  call.read_body([&](Json body) {
    ticket = {body.to_text(),
              find_int64(body, body.find("end-snapshot-id") ? "end-snapshot-id" : "snapshot-id")};
  });
  if (const Snapshot* current = table->state.metadata->current_snapshot();
      !ticket.snapshot_id && current != nullptr)
    ticket.snapshot_id = current->snapshot_id;
  // An id must fit in a URL. The plan is complete, so its client has no need to fetch it again.
  const std::string id = ticket.encode();
  return completed_plan(call, *table, ticket, id.size() <= kLongestPlanId ? id : random_uuid());
}

Response fetch_plan(Call& call) {
  const CachedTablePtr table = call.require_table(call.name);
  return completed_plan(call, *table, PlanTicket::decode(call.plan_id, "NoSuchPlanIdException"), "");
}

Response fetch_tasks(Call& call) {
  std::string task;
  call.read_body([&](Json body) { task = body["plan-task"].as_string(); });
  const CachedTablePtr table = call.require_table(call.name);
  JsonWriter out;
  write_plan(out.begin_object(), call, *table, PlanTicket::decode(task, "NoSuchPlanTaskException"));
  return {.body = out.end_object().finish()};
}

}  // namespace

std::vector<Route> planning_routes() {
  return {
      {"POST", "/v1/namespaces/{namespace}/tables/{table}/plan", plan_scan, Right::kRead},
      {"GET", "/v1/namespaces/{namespace}/tables/{table}/plan/{plan-id}", fetch_plan, Right::kRead},
      {"DELETE", "/v1/namespaces/{namespace}/tables/{table}/plan/{plan-id}",
       [](Call& call) { return call.require_table(call.name), no_content(); }, Right::kRead},
      {"POST", "/v1/namespaces/{namespace}/tables/{table}/tasks", fetch_tasks, Right::kRead},
  };
}

}  // namespace bergy::server
