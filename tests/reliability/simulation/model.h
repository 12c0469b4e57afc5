#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bergy/engine/snapshot_change.h"
#include "reliability/harness/rows.h"

// What statements mean, on sorted lists of rows. It knows nothing of files or snapshots.
namespace bergy::test {

/// `column BETWEEN low AND high`.
struct Selection {
  std::string column = "id";
  int64_t low = 0;
  int64_t high = 0;

  bool matches(const Row& row) const;
  std::string filter() const;
};

struct Statement {
  enum class Kind : uint8_t {
    kAppend,
    kDelete,
    kUpdate,
    kUpsert,
    kEqualityUpsert,
    kOverwrite,
    kOverwritePartitions,
  };

  Kind kind = Kind::kAppend;
  Selection where;
  Rows rows;
  /// What an update sets.
  int64_t value = 0;

  std::string to_string() const;
};

Rows joined(const Rows& left, const Rows& right);
Rows without(const Rows& left, const Rows& right);
/// Nothing if a row that is to go is not there.
std::optional<Rows> exchanged(const Rows& rows, const Rows& gone, const Rows& added);

/// What a transaction that read `read` may make of `current`. A serializable one must do what it would have
/// done had it read `current`. Under snapshot isolation it may also change just the rows that it read,
/// unless it would put another in the place of one that has gone.
std::set<Rows> permitted_results(const std::vector<Statement>& transaction, const Rows& read,
                                 const Rows& current, Isolation isolation);

}  // namespace bergy::test
