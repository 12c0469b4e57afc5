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
      "swept_version BIGINT NOT NULL DEFAULT 0, swept_orphans_ms BIGINT NOT NULL DEFAULT 0, "
      "swept_rows_ms BIGINT NOT NULL DEFAULT 0, damage TEXT NOT NULL DEFAULT '', "
      "damaged_procedure TEXT NOT NULL DEFAULT '', lease_holder TEXT NOT NULL DEFAULT '', "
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
  std::vector<std::string> assignments;
  for (const std::string& column : columns) assignments.push_back(formatted("{0} = excluded.{0}", column));
  return database_->execute(
      formatted(
          "INSERT INTO bergy_maintenance_tables AS m (catalog_name, table_namespace, table_name, {}) "
          "VALUES (?, ?, ?, {}) ON CONFLICT (catalog_name, table_namespace, table_name) DO UPDATE SET {} {}",
          join(columns, ", "), join(std::vector<std::string>(columns.size(), "?"), ", "),
          join(assignments, ", "), condition),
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
          upsert(name, {"metadata_location", "policies", "due_ms", "waiting_ms"},
                 {look->metadata_location, look->policies_digest, std::to_string(look->due_ms),
                  std::to_string(look->waiting_ms)});
        }
      },
      Exclusion::kWritersOfItsRows);
}

TableRecord Ledger::find(const Identifier& name) {
  const std::vector<Row> rows = database_->query(
      formatted(
          "SELECT waiting_ms, swept_version, swept_orphans_ms, swept_rows_ms, damage, damaged_procedure "
          "FROM bergy_maintenance_tables WHERE {}",
          kIsOfTable),
      key_of(name));
  if (rows.empty()) return {};
  const Row& row = rows.front();
  return {
      integer_in(row, 0), {integer_in(row, 1), integer_in(row, 2), integer_in(row, 3)}, {*row[4], *row[5]}};
}

void Ledger::set_sweeps(const Identifier& name, const maintain::Sweeps& sweeps) {
  database_->transact(
      [&] {
        upsert(name, {"swept_version", "swept_orphans_ms", "swept_rows_ms"},
               {std::to_string(sweeps.metadata_version), std::to_string(sweeps.orphans_ms),
                std::to_string(sweeps.rows_ms)});
      },
      Exclusion::kWritersOfItsRows);
}

void Ledger::set_damage(const Identifier& name, const Damage& damage) {
  database_->transact(
      [&] { upsert(name, {"damage", "damaged_procedure"}, {damage.message, damage.procedure}); },
      Exclusion::kWritersOfItsRows);
}

std::map<Identifier, std::string> Ledger::damaged_tables() {
  std::map<Identifier, std::string> damaged;
  if (!exists()) return damaged;
  for (const Row& row : database_->query("SELECT table_namespace, table_name, damage FROM "
                                         "bergy_maintenance_tables WHERE catalog_name = ? AND damage <> ''",
                                         {catalog_name_}))
    damaged.emplace(name_in(row), *row[2]);
  return damaged;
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
