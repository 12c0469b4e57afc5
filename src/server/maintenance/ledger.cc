#include "server/maintenance/ledger.h"

#include "base/formatted.h"
#include "base/random.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/threads.h"
#include "base/time/clock.h"

namespace bergy::server {

using Exclusion = catalog::Database::Exclusion;

void Ledger::create() {
  create_if_missing(
      "metadata_location TEXT NOT NULL DEFAULT '', policies TEXT NOT NULL DEFAULT '', "
      "due_ms BIGINT NOT NULL DEFAULT 0, waiting_ms BIGINT NOT NULL DEFAULT 0, "
      "table_identity TEXT NOT NULL DEFAULT '', lease_holder TEXT NOT NULL DEFAULT '', "
      "lease_end_ms BIGINT NOT NULL DEFAULT 0",
      "");
}

std::vector<Identifier> Ledger::tables_to_look_at(const std::string& policies_digest) {
  const std::string now = std::to_string(now_ms());
  std::vector<Identifier> names;
  for (const Row& row : database_->query(
           "SELECT t.table_namespace, t.table_name FROM iceberg_tables t LEFT JOIN bergy_maintenance_tables "
           "m "
           "ON m.catalog_name = t.catalog_name AND m.table_namespace = t.table_namespace AND m.table_name = "
           "t.table_name WHERE t.catalog_name = ? AND (m.table_name IS NULL OR (m.lease_end_ms < ? AND "
           "(m.metadata_location <> t.metadata_location OR m.policies <> ? OR m.due_ms <= ?)))",
           {catalog_name_, now, policies_digest, now}))
    names.push_back(name_in(row));
  return names;
}

int64_t Ledger::upsert(const Identifier& name, const std::vector<std::string>& columns, const Row& values,
                       std::string_view condition) {
  return database_->execute(
      formatted("{} {}", upsert_statement({"catalog_name", "table_namespace", "table_name"}, columns),
                condition),
      key_of(name, values));
}

void Ledger::record(std::span<const Look> looks) {
  // In one order, so that two replicas cannot wait for each other.
  std::map<Identifier, const Look*> ordered;
  for (const Look& look : looks) ordered[look.name] = &look;
  if (ordered.empty()) return;
  database_->transact(
      [&] {
        for (const auto& [name, look] : ordered) {
          upsert(name, {"metadata_location", "policies", "due_ms", "waiting_ms", "table_identity"},
                 {look->metadata_location, look->policies_digest, std::to_string(look->due_ms),
                  std::to_string(look->waiting_ms), look->identity});
        }
      },
      Exclusion::kWritersOfItsRows);
}

int64_t Ledger::waiting_ms(const Identifier& name) {
  const std::vector<Row> rows = database_->query(
      formatted("SELECT waiting_ms FROM bergy_maintenance_tables WHERE {}", kIsOfTable), key_of(name));
  return rows.empty() ? 0 : integer_in(rows.front(), 0);
}

std::map<Identifier, int64_t> Ledger::waiting_tables() {
  std::map<Identifier, int64_t> waiting;
  if (!exists()) return waiting;
  for (const Row& row :
       database_->query("SELECT table_namespace, table_name, waiting_ms FROM bergy_maintenance_tables "
                        "WHERE catalog_name = ? AND waiting_ms > 0 AND due_ms > ?",
                        {catalog_name_, std::to_string(now_ms())}))
    waiting.emplace(name_in(row), integer_in(row, 2));
  return waiting;
}

bool Ledger::lease(const Identifier& name, const std::string& holder, std::chrono::milliseconds time) {
  int64_t changed = 0;
  database_->transact(
      [&] {
        const int64_t now = now_ms();
        changed = upsert(name, {"lease_holder", "lease_end_ms"},
                         {holder, std::to_string(now + time.count()), std::to_string(now)},
                         "WHERE m.lease_end_ms < ? OR m.lease_holder = excluded.lease_holder");
      },
      Exclusion::kWritersOfItsRows);
  return changed > 0;
}

void Ledger::release(const Identifier& name, const std::string& holder) {
  change(formatted("UPDATE bergy_maintenance_tables SET lease_holder = '', lease_end_ms = 0 WHERE {} AND "
                   "lease_holder = ?",
                   kIsOfTable),
         key_of(name, {holder}));
}

Lease::Lease(Ledger& ledger, Identifier name, std::chrono::milliseconds time)
    : ledger_(ledger),
      name_(std::move(name)),
      holder_(random_uuid()),
      is_held_(ledger.lease(name_, holder_, time)) {
  if (!is_held_) return;
  renewing_ = run_on_thread([this, time, ended = ended_.get_future().share()] {
    const CancelScope scope(
        [&] { return ended.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    try {
      while (is_held_ && ended.wait_for(time / 3) == std::future_status::timeout)
        is_held_ = ledger_.lease(name_, holder_, time);
    } catch (const Error&) {
      is_held_ = false;
    }
  });
}

Lease::~Lease() {
  if (!renewing_.valid()) return;
  ended_.set_value();
  renewing_.wait();
  try {
    const FinishScope finish;
    ledger_.release(name_, holder_);
  } catch (const Error&) {
    // It runs out by itself.
  }
}

}  // namespace bergy::server
