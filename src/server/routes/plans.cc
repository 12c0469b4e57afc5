// Plans scans for REST clients, a page of tasks at a time, keeping no state between requests.
#include <algorithm>
#include <set>

#include "base/formatted.h"
#include "base/random.h"
#include "bergy/spec/schemas.h"
#include "format/rest/predicate_json.h"
#include "format/rest/task_json.h"
#include "server/routes/plan_ticket.h"
#include "server/routes/table_results.h"

namespace bergy::server {
namespace {

/// Ties the request to the snapshot and the schema that it means now.
PlanTicket ticket_for(Json request, const TableState& table) {
  const std::optional<int64_t> end = find_int64(request, "end-snapshot-id");
  const std::optional<int64_t> chosen = find_int64(request, "snapshot-id");
  PlanTicket ticket{.table_uuid = table.metadata->table_uuid,
                    .appended_after_snapshot_id = find_int64(request, "start-snapshot-id")};
  if (ticket.appended_after_snapshot_id.has_value() != end.has_value() || (end && chosen))
    throw bad_request("give snapshot-id, or both start-snapshot-id and end-snapshot-id");
  SelectedSnapshot selected;
  try {
    selected = select_snapshot(table, {.snapshot_id = end ? end : chosen});
  } catch (const NotFoundError& error) {
    throw bad_request(error.what());
  }
  if (selected.snapshot != nullptr) ticket.snapshot_id = selected.snapshot->snapshot_id;
  const std::optional<Json> uses_snapshot_schema = request.find("use-snapshot-schema");
  const Schema& schema =
      uses_snapshot_schema && uses_snapshot_schema->as_bool() ? *selected.schema : table.metadata->schema();
  ticket.schema_id = schema.schema_id;
  if (const auto filter = request.find("filter")) ticket.filter = filter->to_text();
  // Plan tasks hold the filter, in Base64, and must fit in a request.
  if (ticket.filter.size() > kLargestBodyBytes / 2)
    throw bad_request(formatted("a filter may have {} bytes at most", kLargestBodyBytes / 2));
  std::set<int32_t> ids;
  for (const std::string& name : strings_of(request, "stats-fields"))
    ids.insert(require_field(schema, name).id);
  ticket.stats_of.assign(ids.begin(), ids.end());
  return ticket;
}

/// Throws ConflictError if the table no longer has what the ticket is tied to.
PlanRequest request_of(const PlanTicket& ticket, const TableMetadata& table) {
  const auto schema = std::ranges::find(table.schemas, ticket.schema_id, &Schema::schema_id);
  PlanRequest request{.snapshot = ticket.snapshot_id ? table.find_snapshot(*ticket.snapshot_id) : nullptr,
                      .stats_of = ticket.stats_of,
                      .appended_after_snapshot_id = ticket.appended_after_snapshot_id};
  if (ticket.table_uuid != table.table_uuid) throw ConflictError("the name now belongs to another table");
  if (schema == table.schemas.end() || (ticket.snapshot_id && request.snapshot == nullptr))
    throw ConflictError("its snapshot has expired");
  read_request_json(ticket.filter, [&](Json filter) { request.filter = filter_from_json(filter, *schema); });
  return request;
}

/// Each task and each plan task repeats the filter, so a long one leaves room for fewer.
table::PageLimits page_limits(const PlanTicket& ticket, const ServerOptions& options) {
  constexpr size_t kBytesPerPage = 16 << 20;
  constexpr size_t kMostPlanTasks = 1000;
  constexpr size_t kBytesPerFile = 300;
  constexpr size_t kBytesPerColumn = 80;
  const size_t bytes = kBytesPerFile + ticket.filter.size() + (kBytesPerColumn * ticket.stats_of.size());
  return {.tasks = options.tasks_per_page,
          .bytes = kBytesPerPage,
          .bytes_per_task = bytes,
          .pages = std::min(kMostPlanTasks, kBytesPerPage / bytes)};
}

/// Writes the members of ScanTasks.
void write_page(JsonWriter& out, Call& call, const CachedTable& cached, PlanTicket ticket) {
  const TableState table = call.backend.confinement.confined(call.name, cached.state);
  table::PlanPage page = table::plan_page(table, request_of(ticket, *table.metadata), ticket.part,
                                          page_limits(ticket, call.backend.options));
  write_scan_tasks(out, page.tasks, *table.metadata, ticket.stats_of, ticket.filter);
  out.key("plan-tasks").begin_array();
  for (table::PlanPart& part : page.later) {
    ticket.part = std::move(part);
    out.string(ticket.encode());
  }
  out.end_array();
}

/// The same, for a ticket that has come back from a client.
void write_page_of(JsonWriter& out, Call& call, const CachedTable& table, std::string_view text,
                   const std::string& error_type) {
  std::optional<PlanTicket> ticket = PlanTicket::decode(text);
  if (!ticket) throw HttpError(404, error_type, "there is no such plan");
  try {
    write_page(out, call, table, std::move(*ticket));
  } catch (const ConflictError& error) {
    throw HttpError(404, error_type, formatted("this plan has ended: {}. Plan the scan again", error.what()));
  }
}

Response plan_scan(Call& call) {
  constexpr size_t kLongestPlanId = 2000;
  const CachedTablePtr table = call.require_table(call.name);
  PlanTicket ticket;
  // The protocol makes the body optional.
  read_request_json(call.request.body.empty() ? "{}" : call.request.body, [&](Json body) {
    if (!body.is_object()) throw bad_request("the body must be an object");
    ticket = ticket_for(body, table->state);
  });
  // An id must fit in a URL. The plan is complete, so its client has no need to fetch it again.
  const std::string id = ticket.encode();
  JsonWriter out;
  out.begin_object().key("status").string("completed");
  out.key("plan-id").string(id.size() <= kLongestPlanId ? id : random_uuid());
  write_page(out, call, *table, std::move(ticket));
  write_credentials(out, call, *table->state.metadata);
  return {.body = out.end_object().finish()};
}

Response fetch_plan(Call& call) {
  const CachedTablePtr table = call.require_table(call.name);
  JsonWriter out;
  out.begin_object().key("status").string("completed");
  write_page_of(out, call, *table, call.plan_id, "NoSuchPlanIdException");
  write_credentials(out, call, *table->state.metadata);
  return {.body = out.end_object().finish()};
}

Response fetch_tasks(Call& call) {
  std::string task;
  call.read_body([&](Json body) { task = body["plan-task"].as_string(); });
  JsonWriter out;
  write_page_of(out.begin_object(), call, *call.require_table(call.name), task, "NoSuchPlanTaskException");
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
