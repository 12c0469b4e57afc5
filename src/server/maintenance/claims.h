// Knows, across replicas, which clients may be in the middle of a write to a table.
//
// Spark, PyIceberg and the others check their own commits, and give up if a file that they read was replaced
// meanwhile. The server never sees that commit, so it cannot mend it. All that it can do is to replace no
// file while a client may be writing. A load does not say whether a write will follow, so each load by
// someone who may write, and each answer to a commit, gives its client a claim on the table.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

#include "catalog/sql/rows_by_table.h"

namespace bergy::server {

/// When maintenance wants to move a table's `main`.
struct Occasion {
  /// The client whose commit has landed and is not yet answered, so that it has begun no other. Empty for
  /// work in the background.
  std::string paused_client;
  /// That commit's snapshot, if it changed stored rows.
  std::optional<int64_t> changing_snapshot_id;
};

class Claims : public catalog::RowsByTable {
 public:
  Claims(std::shared_ptr<catalog::Database> database, std::string catalog_name,
         std::chrono::milliseconds timeout)
      : RowsByTable(std::move(database), std::move(catalog_name), "bergy_maintenance_clients"),
        timeout_ms_(timeout.count()) {}

  void create();
  void forget_old_clients();

  /// Whether `note` has to be called. The database hears of a client only a few times in each timeout.
  bool is_news(const Identifier& name, const std::string& client, bool changes_rows);
  /// Call before the client is given the table. It keeps out other writers of the database, as does the
  /// commit that asks `blocked_until`, so that commit either sees the claim or is seen by the client.
  void note(const Identifier& name, const std::string& client, bool changes_rows);

  /// Until when the claims keep maintenance from moving `main`; 0 if they do not. `waiting_ms` is since when
  /// it has been waiting, or 0.
  int64_t blocked_until(const Identifier& name, const Occasion& occasion, int64_t waiting_ms);
  /// Whether the client's own claim is in the way, and this commit of its is a safe time to work.
  bool is_worth_pausing(const Identifier& name, const Occasion& occasion);

  /// For how long after its last change of rows a client counts as one that makes them.
  int64_t memory_ms() const { return 4 * timeout_ms_; }

 private:
  struct Claim {
    std::string client;
    int64_t until_ms = 0;
    /// 0 if it has never changed this table's rows.
    int64_t changed_ms = 0;
  };
  struct Noted {
    int64_t seen_ms = 0;
    int64_t changed_ms = 0;
  };

  std::vector<Claim> open_claims(const Identifier& name, int64_t now);
  int64_t precision_ms() const { return timeout_ms_ / 8; }

  int64_t timeout_ms_;
  std::mutex mutex_;
  std::map<std::pair<Identifier, std::string>, Noted> noted_;
};

}  // namespace bergy::server
