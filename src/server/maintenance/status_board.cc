#include "server/maintenance/status_board.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/random.h"
#include "base/runtime/parallel.h"
#include "base/time/clock.h"
#include "bergy/spec/value_text.h"
#include "catalog/sql/catalog_rows.h"
#include "server/maintenance/ledger.h"
#include "server/maintenance/namespace_policies.h"
#include "server/maintenance/table_records.h"

namespace bergy::server {
namespace {

int64_t lifetime_ms(const TableStatus& status) {
  constexpr int64_t kHourMs = 3'600'000;
  // At random, so that no one request has to read all the tables again.
  return status.health >= Health::kDamaged ? 5000 : kHourMs + (random_id() % kHourMs);
}

}  // namespace

std::vector<maintain::LastingStatus> StatusBoard::statuses(
    const std::function<bool(const Identifier&)>& is_wanted) {
  const NamespacePolicies policies(parts_);
  std::map<Identifier, std::string> pointers;
  for (CatalogEntry& entry : catalog::CatalogRows(parts_.database, parts_.name).entries_named({})) {
    if (entry.kind == EntryKind::kTable)
      pointers.emplace(std::move(entry.name), std::move(entry.metadata_location));
  }
  std::vector<const std::pair<const Identifier, std::string>*> wanted;
  for (const auto& pointer : pointers) {
    if (is_wanted(pointer.first)) wanted.push_back(&pointer);
  }

  const int64_t now = now_ms();
  std::vector<std::optional<maintain::LastingStatus>> found(wanted.size());
  std::vector<size_t> unknown;
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(known_, [&](const auto& each) {
      const auto pointer = pointers.find(each.first);
      return pointer == pointers.end() || pointer->second != each.second.metadata_location ||
             each.second.policies_digest != policies.digest() || each.second.good_until_ms < now;
    });
    for (size_t i = 0; i < wanted.size(); ++i) {
      const auto known = known_.find(wanted[i]->first);
      if (known == known_.end()) {
        unknown.push_back(i);
      } else {
        found[i] = known->second.status;
      }
    }
  }
  std::map<Namespace, maintain::NamespaceRules> rules;
  for (const size_t index : unknown) {
    const Namespace& parent = wanted[index]->first.parent;
    if (!rules.contains(parent)) rules[parent] = {policies.of(parent), policies.registration_notes(parent)};
  }
  const std::shared_ptr<table::Catalog> catalog = catalogs_.with_guard();
  parallel_for_files(parts_.warehouse, unknown.size(), [&](size_t index) {
    throw_if_cancelled();
    const auto& [name, location] = *wanted[unknown[index]];
    std::optional<maintain::LastingStatus>& status = found[unknown[index]];
    status = maintain::lasting_status({catalog, name}, rules.at(name.parent));
    if (!status) return;
    if (status->identity.empty()) status->identity = location;
    const std::scoped_lock lock(mutex_);
    known_[name] = {location, policies.digest(), now + lifetime_ms(status->status), *status};
  });

  const std::map<std::string, std::string> damaged =
      TableRecords(parts_.database, parts_.name).damaged_tables();
  const std::map<Identifier, int64_t> waiting = Ledger(parts_.database, parts_.name).waiting_tables();
  std::vector<maintain::LastingStatus> all;
  for (std::optional<maintain::LastingStatus>& each : found) {
    if (!each) continue;
    TableStatus& status = each->status;
    if (const auto damage = damaged.find(each->identity);
        damage != damaged.end() && status.health != Health::kDamaged)
      maintain::add_problem(status, Health::kDamaged, damage->second);
    if (const auto since = waiting.find(status.name); since != waiting.end() && status.held_back.empty()) {
      status.held_back.push_back(formatted("work has been waiting since {} for clients that may be writing",
                                           describe_time(since->second)));
    }
    maintain::judge_freshness(status, now);
    all.push_back(std::move(*each));
  }
  return all;
}

}  // namespace bergy::server
