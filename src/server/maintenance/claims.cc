#include "server/maintenance/claims.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/time/clock.h"

namespace bergy::server {

void Claims::create() {
  // `since_ms` is when the client last changed rows, or came back after a timeout.
  create_if_missing(
      "client VARCHAR(255) NOT NULL, since_ms BIGINT NOT NULL, seen_ms BIGINT NOT NULL, changed_ms BIGINT "
      "NOT NULL",
      ", client");
}

void Claims::forget_old_clients() {
  // Long enough to know a monthly job again.
  constexpr std::chrono::milliseconds kRemembered = std::chrono::days(40);
  const int64_t now = now_ms();
  change(
      "DELETE FROM bergy_maintenance_clients WHERE catalog_name = ? AND seen_ms < ? AND (changed_ms = 0 OR "
      "seen_ms < ?)",
      {catalog_name_, std::to_string(now - (2 * timeout_ms_)), std::to_string(now - kRemembered.count())});
}

bool Claims::is_news(const Identifier& name, const std::string& client, bool changes_rows) {
  if (timeout_ms_ == 0) return false;
  const std::scoped_lock lock(mutex_);
  const auto noted = noted_.find({name, client});
  return noted == noted_.end() ||
         (changes_rows ? noted->second.changed_ms : noted->second.seen_ms) + precision_ms() <= now_ms();
}

void Claims::note(const Identifier& name, const std::string& client, bool changes_rows) {
  constexpr size_t kMostRemembered = 100'000;
  const int64_t now = now_ms();
  const std::string time = std::to_string(now);
  const auto store = [&] {
    database_->execute(
        "INSERT INTO bergy_maintenance_clients AS c VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (catalog_name, "
        "table_namespace, table_name, client) DO UPDATE SET seen_ms = excluded.seen_ms, since_ms = CASE WHEN "
        "excluded.changed_ms > 0 OR c.seen_ms < ? THEN excluded.since_ms ELSE c.since_ms END, changed_ms = "
        "CASE "
        "WHEN excluded.changed_ms > 0 THEN excluded.changed_ms ELSE c.changed_ms END",
        key_of(name, {client, time, time, changes_rows ? time : "0", std::to_string(now - timeout_ms_)}));
  };
  database_->transact(store, catalog::Database::Exclusion::kAllWriters);
  const std::scoped_lock lock(mutex_);
  if (noted_.size() >= kMostRemembered) noted_.clear();
  Noted& noted = noted_[{name, client}];
  noted.seen_ms = now;
  if (changes_rows) noted.changed_ms = now;
}

std::vector<Claims::Claim> Claims::open_claims(const Identifier& name, int64_t now) {
  std::vector<Claim> claims;
  for (const Row& row : database_->query(
           formatted("SELECT client, since_ms, seen_ms, changed_ms FROM bergy_maintenance_clients WHERE {}",
                     kIsOfTable),
           key_of(name))) {
    const int64_t changed_ms = integer_in(row, 3);
    // One that goes on loading and never changes rows only reads or appends, and would else hold on for ever.
    const int64_t taken_for_reader_ms = integer_in(row, 1) + (changed_ms > 0 ? memory_ms() : timeout_ms_);
    const int64_t until_ms = std::min(integer_in(row, 2) + timeout_ms_, taken_for_reader_ms) + precision_ms();
    if (until_ms > now) claims.push_back({*row[0], until_ms, changed_ms});
  }
  return claims;
}

int64_t Claims::blocked_until(const Identifier& name, const Occasion& occasion, int64_t waiting_ms) {
  const int64_t now = now_ms();
  const int64_t waited_ms = waiting_ms > 0 ? now - waiting_ms : 0;
  int64_t until_ms = 0;
  for (const Claim& claim : open_claims(name, now)) {
    if (claim.client == occasion.paused_client) continue;
    if (claim.changed_ms == 0) {
      // New readers may keep coming.
      if (waited_ms < memory_ms())
        until_ms = std::max(until_ms, std::min(claim.until_ms, now + memory_ms() - waited_ms));
      continue;
    }
    // Two writers that never rest leave no gap. But their recent commits show where each works, and behind
    // one's commit the other's partitions are spared.
    const bool is_spared =
        occasion.changing_snapshot_id && waited_ms >= timeout_ms_ && now - claim.changed_ms < timeout_ms_;
    if (!is_spared) until_ms = std::max(until_ms, claim.until_ms);
  }
  return until_ms;
}

bool Claims::is_worth_pausing(const Identifier& name, const Occasion& occasion) {
  return std::ranges::any_of(open_claims(name, now_ms()), [&](const Claim& claim) {
    // Two jobs may look like one client. The append of one says nothing of the other's MERGE.
    return claim.client == occasion.paused_client && (claim.changed_ms == 0 || occasion.changing_snapshot_id);
  });
}

}  // namespace bergy::server
