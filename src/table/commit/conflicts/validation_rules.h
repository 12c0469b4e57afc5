// Names the rules that a commit is validated by, so that a test can switch each off.
#pragma once

#include <cstdint>
#include <optional>

namespace bergy::table {

/// What must hold of other writers' commits for a change to go on top of them.
enum class Rule : uint8_t {
  kNoMatchingRowsAdded,
  kRowsReadNotDeleted,
  kReplacedFilesStillThere,
  kDeleteTargetsStillThere,
  kNoDeletesOfReplacedFiles,
  kOneVectorAFile,
  kNoRowsRestored,
  kNoPartialMatch,
  kUnbrokenHistory,
  kStagedRowIdsStay,
  kNoNullsInRequiredColumns,
};

/// Always true, except on a thread of the simulation, which shows that it would notice a missing rule.
bool is_enforced(Rule rule);

/// Switches a rule off on this thread while it lives. Only tests make one.
class SuspendedRule {
 public:
  explicit SuspendedRule(std::optional<Rule> rule);
  SuspendedRule(const SuspendedRule&) = delete;
  SuspendedRule& operator=(const SuspendedRule&) = delete;
  ~SuspendedRule();
};

}  // namespace bergy::table
