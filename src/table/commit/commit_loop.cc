#include "table/commit/commit_loop.h"

#include <algorithm>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "format/metadata/snapshot_index.h"
#include "table/commit/backoff.h"

namespace bergy::table {
namespace {

/// Whether a commit that adds no snapshot would change nothing more.
bool has_same_content(const TableMetadata& left, const TableMetadata& right) {
  const auto are_same_files = [](const auto& ours, const auto& theirs) {
    return std::ranges::is_permutation(ours, theirs, {}, &StatisticsFile::path, &StatisticsFile::path);
  };
  return left.table_uuid == right.table_uuid && left.format_version == right.format_version &&
         left.location == right.location && left.schema() == right.schema() && left.spec() == right.spec() &&
         left.sort_order() == right.sort_order() && left.properties == right.properties &&
         left.refs == right.refs && left.schemas.size() == right.schemas.size() &&
         left.specs.size() == right.specs.size() && are_same_files(left.statistics, right.statistics) &&
         are_same_files(left.partition_statistics, right.partition_statistics) &&
         std::ranges::equal(left.snapshots, right.snapshots,
                            [](const auto& a, const auto& b) { return a.id() == b.id(); });
}

class CommitLoop {
 public:
  explicit CommitLoop(const std::vector<StagedTable*>& tables) : all_(tables) {}

  void run() {
    for (const StagedTable* table : all_) table->require_open();
    catch_up_unchanged();
    find_changed_tables();
    if (!changed_.empty()) {
      check_tables();
      commit_with_retries();
    }
    for (StagedTable* table : all_) table->finish(table->state());
  }

 private:
  /// A step that changes nothing in an old version, such as a rollback or a DELETE, may change the present
  /// one.
  void catch_up_unchanged() {
    for (StagedTable* table : all_) {
      if (table->has_steps() && !table->has_changes()) table->catch_up();
    }
  }

  void find_changed_tables() {
    changed_ = all_;
    std::erase_if(changed_, [](const StagedTable* table) { return !table->has_changes(); });
  }

  Catalog& catalog() const { return *changed_.front()->catalog(); }
  const Properties& properties() const { return changed_.front()->state().metadata->properties; }

  void check_tables() const {
    std::set<Identifier> names;
    for (const StagedTable* table : changed_) {
      if (table->catalog().get() != &catalog()) {
        throw InvalidInputError("transactions that commit together must come from one catalog");
      }
      if (!names.insert(table->name()).second) {
        throw InvalidInputError(
            formatted("two transactions on {} cannot commit together; use one", table->name().to_string()));
      }
    }
    if (names.size() > 1 && !catalog().commits_several_tables()) {
      throw UnsupportedError(
          "this catalog cannot commit to several tables atomically; nothing was committed");
    }
  }

  void commit_with_retries() {
    Backoff backoff = backoff_for_lost_races(properties());
    // The slow sync of data files comes first, so that little lies between loading the table and the swap.
    for (StagedTable* table : changed_) table->sync();
    while (!attempt()) {
      if (!backoff.wait()) {
        throw ConflictError(
            formatted("cannot commit {}: other writers got there first {} times. The table is unchanged; run "
                      "again, or raise the table property commit.retry.num-retries.",
                      changed_.front()->description(), backoff.attempts()));
      }
    }
  }

  /// False for a lost race.
  bool attempt() {
    // Before the tables are loaded, so that little lies between that and the swap.
    for (StagedTable* table : changed_) table->require_files();
    catch_up_unchanged();
    for (StagedTable* table : changed_) table->catch_up();
    find_changed_tables();
    if (changed_.empty()) return true;
    std::vector<TableCommit> commits;
    for (StagedTable* table : changed_) {
      table->sync();
      commits.push_back(table->to_commit());
    }
    try {
      finish(catalog().commit(commits));
      return true;
    } catch (const StaleBaseError&) {
      // A request that was sent twice loses to itself.
      return finish_if_landed(false);
    } catch (const CommitUnknownError& error) {
      return settle(commits, error);
    }
  }

  void finish(std::vector<TableState> states) noexcept {
    for (size_t i = 0; i < states.size(); ++i) changed_[i]->finish(std::move(states[i]));
  }

  /// Throws CommitUnknownError if the catalog does not answer.
  bool finish_if_landed(bool trust_same_content) {
    std::vector<TableState> states;
    bool landed = false;
    bool same_content = trust_same_content;
    for (const StagedTable* table : changed_) {
      std::optional<TableState> current = reload(*table);
      if (!current) return false;
      landed = landed || table->has_landed_in(*current);
      same_content = same_content && has_same_content(*table->state().metadata, *current->metadata);
      states.push_back(std::move(*current));
    }
    if (!landed && !same_content) return false;
    for (size_t i = 0; i < states.size(); ++i) make_durable(*changed_[i], states[i]);
    finish(std::move(states));
    return true;
  }

  /// A version can be there to see although the sync of its name is what failed.
  void make_durable(const StagedTable& table, const TableState& found) const {
    if (catalog().traits().is_remote) return;
    const std::string folder = formatted("{}/", parent_of(found.metadata_location));
    try {
      found.io->sync({&folder, 1}, table.is_new() ? "" : found.metadata->location);
    } catch (const Error& error) {
      throw unknown_outcome(error);
    }
  }

  std::optional<TableState> reload(const StagedTable& table) const {
    try {
      const FinishScope finish;  // A cancelled commit still learns its outcome, if it can.
      return catalog().find_table(table.name(), nullptr);
    } catch (const Error& error) {
      throw unknown_outcome(error);
    }
  }

  /// Returns whether the commit has landed. Not finding it proves nothing, since the request may still be
  /// under way. So the very same commit is sent again: at most one of the two can land, and if the second has
  /// lost a race to someone else, so has the first.
  bool settle(std::span<const TableCommit> commits, const Error& cause) {
    Backoff backoff = backoff_for_status_checks(properties());
    bool is_stale = false;
    while (true) {
      try {
        if (finish_if_landed(true)) return true;
        if (is_stale) break;
        finish(catalog().commit(commits));
        return true;
      } catch (const StaleBaseError&) {
        is_stale = true;
        continue;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): look again.
      }
      try {
        if (!backoff.wait()) throw unknown_outcome(cause);
      } catch (const CancelledError&) {
        throw unknown_outcome(cause);
      }
    }
    if (!is_proven_absent()) throw unknown_outcome(cause);
    return false;
  }

  /// A snapshot that landed may have been expired since, or its table renamed.
  bool is_proven_absent() const {
    return std::ranges::any_of(changed_, [&](const StagedTable* table) {
      const std::optional<TableState> current = reload(*table);
      if (!current || !table->leaves_proof() || table->has_landed_in(*current)) return false;
      if (table->is_new()) return true;
      const TableMetadata& base = *table->base().metadata;
      return current->metadata->table_uuid == base.table_uuid &&
             rules_out_expired_successor(base, *current->metadata);
    });
  }

  CommitUnknownError unknown_outcome(const Error& cause) const {
    return CommitUnknownError{
        formatted("cannot tell whether {} was committed: {}. Every file is kept; look at the table's history "
                  "before running again.",
                  changed_.front()->description(), cause.what())};
  }

  const std::vector<StagedTable*>& all_;
  std::vector<StagedTable*> changed_;
};

}  // namespace

bool rules_out_expired_successor(const TableMetadata& base, const TableMetadata& current) {
  if (base.format_version > 1) {
    // Only one snapshot can ever have the next sequence number.
    return current.last_sequence_number == base.last_sequence_number ||
           std::ranges::any_of(current.snapshots, [&](const auto& snapshot) {
             return snapshot->sequence_number == base.last_sequence_number + 1;
           });
  }
  // Expiry goes from the oldest, but for snapshots that refs hold; then it leaves a gap in the history.
  if (!base.snapshots.empty() && current.find_snapshot(base.snapshots.back().id()) == nullptr) return false;
  const SnapshotIndex before(base);
  const SnapshotIndex now(current);
  return std::ranges::all_of(current.snapshots, [&](const auto& snapshot) {
    return before.contains(snapshot.id()) || !snapshot->parent_snapshot_id ||
           now.contains(*snapshot->parent_snapshot_id);
  });
}

void run_commit_loop(const std::vector<StagedTable*>& tables) {
  const auto end_all = [&](void (StagedTable::*end)() noexcept) {
    for (StagedTable* table : tables) (table->*end)();
  };
  try {
    CommitLoop(tables).run();
  } catch (const CommitUnknownError&) {
    end_all(&StagedTable::abandon);
    throw;
  } catch (const Error&) {
    end_all(&StagedTable::abort);
    throw;
  } catch (...) {
    // A catalog makes no promise about an exception that is not ours.
    end_all(&StagedTable::abandon);
    throw;
  }
}

}  // namespace bergy::table
