// Reads of one snapshot, and of the changes between two.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bergy/batch_stream.h"
#include "bergy/data_file.h"
#include "bergy/expression.h"
#include "bergy/types.h"

namespace bergy {

struct ScanOptions {
  /// In the order wanted; all columns if empty. `address.city` gives `address` with that field alone.
  /// Also `_file`, `_pos`, `_spec_id`, `_partition`, `_row_id` and `_last_updated_sequence_number`; and
  /// `_deleted`, which also brings the rows that delete files have deleted.
  std::vector<std::string> columns;
  Expression filter;

  /// At most one of these three; the current snapshot if none. A branch is read with the table's current
  /// schema, and anything else with the schema of its snapshot.
  std::optional<int64_t> snapshot_id;
  std::optional<int64_t> as_of_timestamp_ms;
  std::optional<std::string> ref;

  /// Only the rows that `append` snapshots added after this ancestor of the chosen snapshot.
  std::optional<int64_t> appended_after_snapshot_id;
  /// The most rows that `to_arrow()` gives.
  std::optional<int64_t> limit;
  /// Asked often, from any thread. Once it returns true, planning and reading throw CancelledError.
  std::function<bool()> cancelled;
};

/// A read of one snapshot, which later commits do not change. Cheap to copy, and safe to share between
/// threads. Its streams may outlive it.
class Scan {
 public:
  struct Impl;
  /// For bergy's own use; call Table::scan.
  explicit Scan(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  /// Of the rows that it gives.
  const Schema& schema() const;
  /// Nothing if the table has no snapshot yet.
  std::optional<int64_t> snapshot_id() const;

  /// The files that may hold matching rows, each with the deletes that apply to those rows.
  std::vector<ScanTask> plan_files() const;

  /// The matching rows, read on all cores, and in the same order every time.
  BatchStream to_arrow() const;
  /// The matching rows of one task, read on the thread that pulls them. The limit does not apply.
  BatchStream to_arrow(const ScanTask& task) const;

 private:
  std::shared_ptr<const Impl> impl_;
};

/// Which changes Table::changelog gives. Its rows have the table's columns, then `_change_type` (`INSERT`
/// or `DELETE`), `_change_ordinal` and `_commit_snapshot_id`. An update is a DELETE and an INSERT.
struct ChangelogOptions {
  /// The changes after this snapshot; from the table's first, if absent.
  std::optional<int64_t> after_snapshot_id;
  /// Up to and including this one; the current one, if absent.
  std::optional<int64_t> to_snapshot_id;
};

}  // namespace bergy
