// Gives the status of one table or of many, whether a table is to be maintained, and how it has been.
#include "maintain/status.h"

#include <map>

#include "api/access.h"
#include "base/runtime/parallel.h"
#include "base/time/clock.h"
#include "bergy/tools/maintain.h"
#include "catalog/ownership/registration.h"
#include "table/maintenance_runs.h"
#include "table/policies.h"

namespace bergy {
namespace {

maintain::NamespaceRules namespace_rules_of(table::Catalog& catalog, const Identifier& name) {
  maintain::NamespaceRules rules{table::inherited_policies(catalog, name)};
  if (catalog.route(name).name.parent.levels.empty()) return rules;
  try {
    rules.registration_notes = catalog::registration_notes(catalog, name.parent);
  } catch (const NotFoundError&) {  // NOLINT(bugprone-empty-catch): its tables are then left out.
  }
  return rules;
}

}  // namespace

std::vector<TableStatus> table_statuses(const Catalog& catalog, const std::vector<Identifier>& names,
                                        const Resources& resources) {
  const CancelScope scope(resources.cancelled);
  const std::shared_ptr<table::Catalog>& inner = api::internal(catalog);
  std::map<Namespace, maintain::NamespaceRules> rules;
  for (const Identifier& name : names) {
    if (!rules.contains(name.parent)) rules[name.parent] = namespace_rules_of(*inner, name);
  }
  std::vector<std::optional<maintain::LastingStatus>> found(names.size());
  parallel_waits(std::min(kRequestsInFlight, 4 * available_threads()), names.size(), [&](size_t i) {
    throw_if_cancelled();
    found[i] = maintain::lasting_status({inner, names[i], resources}, rules.at(names[i].parent));
  });
  std::vector<TableStatus> statuses;
  for (std::optional<maintain::LastingStatus>& each : found) {
    if (each) maintain::judge_freshness(statuses.emplace_back(std::move(each->status)), now_ms());
  }
  return statuses;
}

std::vector<TableStatus> table_statuses(const Catalog& catalog, const Resources& resources) {
  std::vector<Identifier> names;
  for (const Namespace& parent : maintain::all_namespaces(*api::internal(catalog)))
    std::ranges::move(catalog.list_tables(parent), std::back_inserter(names));
  std::ranges::sort(names);
  return table_statuses(catalog, names, resources);
}

TableStatus table_status(const Catalog& catalog, const Identifier& name, const Resources& resources) {
  while (true) {
    std::vector<TableStatus> statuses = table_statuses(catalog, std::vector{name}, resources);
    if (!statuses.empty()) return std::move(statuses.front());
    catalog.load_table(name);  // For its error, unless the table has been created meanwhile.
  }
}

std::vector<MaintenanceRun> list_maintenance_runs(const Catalog& catalog, const Namespace& within) {
  const auto [owner, inner] = api::internal(catalog)->route({within, ""});
  table::MaintenanceRuns* const log = owner.traits().maintenance_runs;
  if (log == nullptr)
    throw UnsupportedError("this catalog keeps no runs of maintenance; `bergy serve` and its SQL catalog do");
  std::vector<MaintenanceRun> runs = log->list_runs(inner.parent);
  if (inner.parent != within) {
    for (MaintenanceRun& run : runs)
      run.name.parent.levels.insert(run.name.parent.levels.begin(), within.levels.front());
  }
  return runs;
}

bool is_maintenance_enabled(const Catalog& catalog, const Identifier& name) {
  table::Catalog& inner = *api::internal(catalog);
  return table::policy_of(*inner.load_table(name).metadata, table::inherited_policies(inner, name))
      .is_enabled;
}

}  // namespace bergy
