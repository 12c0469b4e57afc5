// Gives each step of a job that runs under one idempotency key a key of its own, by what the step is.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "bergy/engine/table_state.h"
#include "bergy/row_changes.h"

namespace bergy::sql {

/// A job's first step on a table has the job's key, and later ones `key#2` and so on. With each key, the
/// table's record of progress holds a digest of the statement, by which a later run finds it.
class KeyedSteps {
 public:
  /// Begins another job, or with an empty key none.
  void begin(std::string key);
  bool has_key() const { return !key_.empty(); }

  /// Gives the statements of the script that is running, with their parameters filled in.
  using Script = std::function<std::vector<std::string>()>;
  void expect(Script script);

  /// Sets the key and the progress of the statement's write. Throws InvalidInputError if the statement may be
  /// either a new step or one that is done.
  void identify(const TableState& table, const std::string& statement, WriteOptions& options);
  /// Counts a write that was skipped for another reason, so that the later steps are not thought to lack it.
  void pass_over(const TableState& table, const std::string& statement);

 private:
  /// By the number of the step, from 1: the digest of its statement.
  using Steps = std::map<int64_t, std::string>;

  std::string key_of(int64_t number) const;
  Steps& met_on(const TableState& table);
  /// The digest is empty for a write that was no statement, or that bergy 0.1.0 made.
  Steps done_on(const TableState& table, const std::string& branch);
  void require_all_accounted_for(const TableState& table, const Steps& done);

  std::string key_;
  /// For each table, the steps that this run has come to.
  std::map<std::string, Steps> met_;
  /// Empty once it has been turned into digests, which few runs need.
  Script script_;
  std::set<std::string> script_digests_;
};

}  // namespace bergy::sql
