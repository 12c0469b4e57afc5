// Tells of each table when it was last written, how large it is, and whether it is healthy and fresh.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/maintenance.h"

namespace bergy {

/// From the best to the worst.
enum class Health : uint8_t { kHealthy, kNeedsMaintenance, kStale, kDamaged, kLocked };

/// `healthy`, `needs-maintenance`, `stale`, `damaged`, or `locked` if its master key is wrong or lost.
std::string_view to_string(Health health);

struct LastCommit {
  int64_t time_ms = 0;
  int64_t snapshot_id = 0;
  std::string operation;
};

/// Of the current snapshot, as far as its manifest list and its summary tell.
struct TableSize {
  /// Deleted rows that are still stored count.
  std::optional<int64_t> records;
  std::optional<int64_t> bytes;
  std::optional<int64_t> data_files;
  std::optional<int64_t> delete_files;
  int64_t snapshots = 0;
};

struct SyncStatus {
  std::string name;
  /// Of its last commit that has not expired.
  std::optional<int64_t> commit_ms;
  /// How old the source's last change was at that commit.
  std::optional<int64_t> lag_ms;
};

struct TableStatus {
  Identifier name;
  Health health = Health::kHealthy;
  /// A sentence for each cause.
  std::vector<std::string> problems;
  /// The last to `main` that was no maintenance, even if its snapshot has expired.
  std::optional<LastCommit> last_commit;
  /// Unset if the table cannot be loaded.
  std::optional<TableSize> size;
  /// Since the last commit, and the policy's limit on that.
  std::optional<int64_t> age_ms;
  std::optional<int64_t> fresh_within_ms;
  std::vector<SyncStatus> syncs;
  /// False if a policy turns maintenance off, or the server leaves the table alone.
  bool is_maintenance_enabled = true;
  /// A sentence for each reason why the server does none of its work, or not all.
  std::vector<std::string> held_back;
};

/// Reads the metadata file and one manifest list, and manifests only if those hint at trouble or rows expire.
/// A table that cannot be read is damaged; only one that does not exist throws, NotFoundError.
TableStatus table_status(const Catalog& catalog, const Identifier& name, const Resources& resources = {});
/// The same for many at once, in their order, without those that do not exist.
std::vector<TableStatus> table_statuses(const Catalog& catalog, const std::vector<Identifier>& names,
                                        const Resources& resources = {});
/// For every table of the catalog.
std::vector<TableStatus> table_statuses(const Catalog& catalog, const Resources& resources = {});

/// One line, as `bergy status --json` prints it.
std::string to_json(const TableStatus& status);

/// What a sync adds to the summary of each of its snapshots, so that its lag shows in the table's status.
Properties sync_summary(std::string_view sync_name, std::optional<int64_t> source_time_ms);

}  // namespace bergy
