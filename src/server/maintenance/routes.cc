#include "server/maintenance/routes.h"

#include <algorithm>
#include <array>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/time/clock.h"
#include "catalog/rest/run_json.h"
#include "maintain/status.h"
#include "server/maintenance/maintainer.h"
#include "server/maintenance/status_board.h"

namespace bergy::server {
namespace {

constexpr std::array kHealths{Health::kHealthy, Health::kNeedsMaintenance, Health::kStale, Health::kDamaged,
                              Health::kLocked};

/// The tables that a request asks after, and that its caller may read.
class TableSelection {
 public:
  explicit TableSelection(Call& call)
      : call_(call), within_(split(call.parameter("namespace").value_or(""), '\x1f')) {
    const std::optional<std::string> name = call.parameter("table");
    if (!name) return;
    if (within_.levels.empty()) throw bad_request("the parameter table needs the parameter namespace");
    table.emplace(within_, *name);
    call.require(Right::kRead, *table);
  }

  bool has(const Identifier& name) const {
    if (table) return name == *table;
    return is_within_namespace(name.parent, within_) && call_.may(Right::kRead, name);
  }

  std::optional<Identifier> table;

 private:
  Call& call_;
  Namespace within_;
};

std::vector<maintain::LastingStatus> selected_statuses(Call& call) {
  const TableSelection selection(call);
  return call.backend.statuses->statuses([&](const Identifier& name) { return selection.has(name); });
}

size_t page_size_of(const Call& call) {
  return std::min<int64_t>(call.number("pageSize", 1).value_or(100), 1000);
}

/// What the last page ended with; empty for the first.
std::string page_start_of(const Call& call) {
  const std::optional<std::string> start = from_base64url(call.parameter("pageToken").value_or(""));
  if (!start || maintain::storable_message(*start) != *start)
    throw bad_request("the pageToken is not one of ours");
  return *start;
}

Response finish_page(JsonWriter& out, const std::optional<std::string>& last) {
  out.end_array().key("next-page-token").raw(last ? json_string(to_base64url(*last)) : "null");
  return {.body = out.end_object().finish()};
}

Response list_statuses(Call& call) {
  const std::optional<std::string> health = call.parameter("health");
  if (health && std::ranges::none_of(kHealths, [&](Health each) { return to_string(each) == *health; }))
    throw bad_request("health must be healthy, needs-maintenance, stale, damaged or locked");
  const size_t page_size = page_size_of(call);
  // No level of a namespace is empty or has a dot, so two dots end it.
  const std::string start = page_start_of(call);
  const size_t separator = std::min(start.find(".."), start.size());
  const Identifier after(Namespace(split(start.substr(0, separator), '.')),
                         start.substr(std::min(separator + 2, start.size())));
  const std::vector<maintain::LastingStatus> all = selected_statuses(call);

  std::vector<const maintain::LastingStatus*> page;
  std::optional<std::string> last;
  for (const maintain::LastingStatus& each : all) {
    if (each.status.name <= after || (health && to_string(each.status.health) != *health)) continue;
    if (page.size() == page_size) {
      const Identifier& name = page.back()->status.name;
      last = formatted("{}..{}", name.parent.to_string(), name.name);
      break;
    }
    page.push_back(&each);
  }

  catalog::RunLog log(call.backend.parts.database, call.backend.parts.name);
  JsonWriter out;
  out.begin_object().key("time-ms").integer(now_ms()).key("counts").begin_object();
  for (const Health each : kHealths)
    out.key(to_string(each)).integer(std::ranges::count(all, each, [](const auto& table) {
      return table.status.health;
    }));
  out.end_object().key("tables").begin_array();
  for (const maintain::LastingStatus* table : page) {
    maintain::write_members(out.begin_object(), table->status);
    out.key("last-run");
    const std::vector<MaintenanceRun> runs =
        log.before("", 1, {std::pair(table->identity, table->status.name)});
    if (runs.empty()) {
      out.raw("null");
    } else {
      catalog::rest::write_members(out.begin_object(), runs.front());
      out.end_object();
    }
    out.end_object();
  }
  return finish_page(out, last);
}

Response list_runs(Call& call) {
  const size_t page_size = page_size_of(call);
  const std::string start = page_start_of(call);
  catalog::RunLog::Tables tables;
  for (const maintain::LastingStatus& table : selected_statuses(call))
    tables.emplace(table.identity, table.status.name);
  std::vector<MaintenanceRun> page = catalog::RunLog(call.backend.parts.database, call.backend.parts.name)
                                         .before(start, page_size + 1, tables);
  const bool has_more = page.size() > page_size;
  page.resize(std::min(page.size(), page_size));
  JsonWriter out;
  out.begin_object().key("runs").begin_array();
  for (const MaintenanceRun& run : page) {
    catalog::rest::write_members(out.begin_object(), run);
    out.end_object();
  }
  return finish_page(out, has_more ? std::optional(page.back().id) : std::nullopt);
}

std::string metric_label(std::string_view name, std::string_view value) {
  std::string label = formatted("{}=\"", name);
  for (const char letter : value) {
    if (letter == '\\' || letter == '"' || letter == '\n') label += '\\';
    label += letter == '\n' ? 'n' : letter;
  }
  return label + '"';
}

}  // namespace

std::vector<Route> maintenance_routes() {
  return {{"GET", "/v1/bergy/status", list_statuses}, {"GET", "/v1/bergy/maintenance-runs", list_runs}};
}

std::string table_metrics(Call& call) {
  std::vector<maintain::LastingStatus> statuses;
  try {
    statuses = selected_statuses(call);
  } catch (const IoError&) {
    // The server's own figures are wanted most while its database is down.
  }
  std::map<std::string_view, std::string> lines;
  for (const maintain::LastingStatus& each : statuses) {
    const TableStatus& status = each.status;
    const std::string table = metric_label("namespace", status.name.parent.to_string()) + ',' +
                              metric_label("table", status.name.name);
    const auto add = [&](std::string_view gauge, std::optional<int64_t> value, const std::string& more = "") {
      if (!value) return;
      const std::string number = gauge.ends_with("_seconds")
                                     ? formatted("{:.3f}", static_cast<double>(*value) / 1000)
                                     : std::to_string(*value);
      lines[gauge] += formatted("bergy_table_{}{{{}{}}} {}\n", gauge, table, more, number);
    };
    add("health", static_cast<int64_t>(status.health));
    add("fresh_within_seconds", status.fresh_within_ms);
    if (status.last_commit) add("last_commit_timestamp_seconds", status.last_commit->time_ms);
    if (const auto& size = status.size) {
      add("records", size->records);
      add("bytes", size->bytes);
      add("data_files", size->data_files);
      add("delete_files", size->delete_files);
      add("snapshots", size->snapshots);
    }
    for (const SyncStatus& sync : status.syncs)
      add("sync_lag_seconds", sync.lag_ms, ',' + metric_label("sync", sync.name));
  }
  std::string text = call.backend.maintainer ? call.backend.maintainer->metrics_text() : "";
  for (const auto& [gauge, values] : lines)
    text.append(formatted("# TYPE bergy_table_{} gauge\n", gauge)).append(values);
  return text;
}

}  // namespace bergy::server
