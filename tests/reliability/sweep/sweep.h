#pragma once

#include <functional>
#include <optional>
#include <string>

#include "reliability/harness/rows.h"
#include "reliability/harness/warehouse.h"

namespace bergy::test {

/// What the table `t` holds before an operation: two appends, in three files.
inline const Rows kFirstAppend = {{1, 0, 10}, {2, 0, 20}, {3, 1, 30}};
inline const Rows kSecondAppend = {{4, 0, 40}, {5, 0, 50}};

/// An operation whose every call is to fail in every way.
struct Swept {
  /// Of `t`.
  Properties properties;
  std::function<void(Client&)> prepare;
  /// The code of what `bergy check` finds in `t` once it is prepared; empty if it is whole.
  std::string damage;
  std::function<void(Client&)> run;
  /// Of `t` afterwards, as `to_text` gives them; unset if they stay, or if `t` goes.
  std::optional<std::string> rows;
  /// What else must hold once it has succeeded.
  std::function<bool(Client&)> has_done_its_work;
  /// Asserts what only a run without faults promises, such as that it deletes all that it may.
  std::function<void(Client&)> check_undisturbed_run;

  /// A failure may leave the state after any of them, in which `t` has its final rows too.
  int commits = 1;
  /// Whether it may be run again after it has landed, and then changes nothing.
  bool is_repeatable = false;
  /// For one that goes on after a commit: words that an error from then on must have.
  std::string admits_commit_with;
  /// Whether a failed run leaves files for the next one.
  bool keeps_its_progress = false;
};

/// Reports through GoogleTest, and stops at the first broken promise.
void sweep(Warehouse& warehouse, const Swept& operation);

}  // namespace bergy::test
