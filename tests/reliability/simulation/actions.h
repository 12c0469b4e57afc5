#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <stdexcept>
#include <string>

#include "reliability/harness/warehouse.h"
#include "reliability/simulation/model.h"
#include "reliability/simulation/scheduler.h"

namespace bergy::test {

enum class Activity : uint8_t {
  kRead,
  kAppend,
  kAppendNull,
  kDelete,
  kUpdate,
  kUpsert,
  kEqualityUpsert,
  kOverwrite,
  kOverwritePartitions,
  kDeleteThenAppend,
  kAppendThenUpdate,
  kRollBack,
  kRevert,
  kTag,
  kToggleRequired,
  kUpgrade,
  kCompact,
  kRewriteDeletes,
  kRewriteManifests,
  kExpire,
  kRemoveOrphans,
  kErase,
};

/// What the model knows of a run so far.
struct History {
  Isolation isolation = Isolation::kSerializable;
  /// Of each snapshot that has been current.
  std::map<int64_t, Rows> rows_of;
  /// Each write has a value of its own, so that a lost or repeated one shows.
  int64_t last_value = 0;
};

/// A reader has got rows that its snapshot never had.
class WrongRows : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Action {
  std::string text;
  std::function<void()> run;
  /// What its commit may make of the rows that are there by then. Unset if they must stay.
  std::function<std::set<Rows>(const Rows& current)> permitted;
  bool must_commit = false;
  /// With InvalidInputError, as when there is nothing to revert.
  bool may_be_refused = false;
  /// Whether an error can follow its commit.
  bool goes_on_after_commit = false;
};

/// One that builds on `table`. The client must outlive it.
Action choose_action(Activity activity, const Client& client, const Table& table, History& history,
                     Dice& dice);

}  // namespace bergy::test
