// Commits a source's batch, with each table's position, exactly once.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bergy/engine/sync_source.h"
#include "sync/run.h"
#include "sync/target.h"

namespace bergy::syncing {

/// A table whose position is not the one that the source was told is a Setback. One thread at a time.
class BatchWriter {
 public:
  BatchWriter(Target& target, const SyncOptions& options) : target_(target), options_(options) {}

  /// As FindSyncedTable.
  std::optional<SyncedTable> find(const Identifier& name);
  /// Makes the commit again after a conflict, or where it is not known to have landed.
  BatchOutcome write(const SourceBatch& batch);
  /// Before the source starts again.
  void forget_positions() { positions_.clear(); }

 private:
  struct Move {
    const TableChange& change;
    std::string stamped_position;
    std::optional<int64_t> source_time_ms;
  };

  void check(const SourceBatch& batch) const;
  bool changes_nothing(const TableChange& change) const;
  void commit(const std::vector<Move>& moves, const SourceBatch& batch);
  /// Nothing if the table has it already.
  std::optional<Transaction> stage(const Move& move);
  /// So that a quiet sync also learns that it has been superseded.
  void look_at_next_table();

  Target& target_;
  const SyncOptions& options_;
  /// With their stamps, for the tables that the source has asked about.
  std::map<Identifier, std::optional<std::string>> positions_;
  Identifier last_looked_at_;
};

}  // namespace bergy::syncing
