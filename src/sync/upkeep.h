// Compacts a synced table and expires its snapshots, a little at a time between commits.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "bergy/catalog.h"
#include "bergy/engine/retention.h"
#include "sync/fence.h"

namespace bergy::syncing {

/// Gives free memory back to the system, if the process has grown much since the last time. The allocators
/// would keep the peak of each thread that has ever committed or compacted, for as long as the sync runs.
void release_memory_if_grown();

/// Whether the source has more waiting than the sync has been able to take.
enum class Pace : uint8_t { kAbreast, kBehind };

/// It does not run beside the commits, since each of their deletes would make a rewrite fail. What is due
/// follows from the table and its policies, so runs that make one commit each keep a table in shape too.
class Upkeep {
 public:
  Upkeep(const Fence& fence, const std::string& sync_name);

  /// Gives the number of steps that were due. A failure is a warning, since the rows matter more.
  /// A sync that is behind compacts only what can wait no longer, and owes the table the rest.
  int64_t run(const Catalog& catalog, const Identifier& name, bool is_fenced, Pace pace);
  /// Those to `run` again once the sync is abreast, even if they get no commit.
  std::set<Identifier> owed_tables() const;

 private:
  using Clock = std::chrono::steady_clock;

  /// Keeps what a table inherits for a while, since asking a server at each commit would add to the lag.
  class Policies {
   public:
    UpkeepRules recent(const Catalog& catalog, const Identifier& name, const TableMetadata& table);
    UpkeepRules current(const Catalog& catalog, const Identifier& name, const TableMetadata& table);

   private:
    Properties inherited_;
    Clock::time_point next_reading_;
  };

  struct Schedule {
    Policies policies;
    Clock::time_point next_compaction;
    Clock::time_point next_look;
    Clock::time_point next_expiry;
    /// One for each commit while the sync was behind, so making up for them takes no more steps than were
    /// saved.
    int64_t compactions_owed = 0;
    /// What the last expiry left, of which tags and branches may hold any number.
    int64_t snapshots_left = 0;
    bool has_warned_of_history = false;
  };

  bool compact(const Catalog& catalog, const Identifier& name, Table& table, bool is_fenced, Pace pace);
  bool expire(const Catalog& catalog, const Identifier& name, Table& table);

  const Fence& fence_;
  std::string copy_branch_;
  std::map<Identifier, Schedule> schedules_;
};

}  // namespace bergy::syncing
