#include "table/commit/relayed_commit.h"

#include <utility>

namespace bergy::table {
namespace {

/// Returns whether any commit had another base before.
bool reload_bases(std::vector<TableCommit>& commits, const LoadBase& load) {
  bool has_moved = false;
  for (TableCommit& commit : commits) {
    const std::optional<TableState> old = std::exchange(commit.base, load(commit));
    has_moved = has_moved || (old && commit.base && old->metadata_location != commit.base->metadata_location);
  }
  return has_moved;
}

}  // namespace

std::vector<TableState> relay_commits(Catalog& catalog, std::vector<TableCommit>& commits,
                                      const LoadBase& load, const std::function<void()>& check) {
  constexpr int kMostAttempts = 100;
  for (TableCommit& commit : commits) {
    if (!commit.base) commit.base = load(commit);
  }
  for (int attempt = 1;; ++attempt) {
    try {
      check();
      return catalog.commit(commits);
    } catch (const StaleBaseError&) {
      if (!reload_bases(commits, load) || attempt == kMostAttempts) throw;
    } catch (const InvalidInputError&) {
      if (attempt > 1 || !reload_bases(commits, load)) throw;  // The guess may be what is wrong.
    }
  }
}

}  // namespace bergy::table
