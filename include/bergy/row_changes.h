// What operations on rows take and give.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bergy/progress.h"
#include "bergy/runtime.h"
#include "bergy/snapshot.h"
#include "bergy/upsert.h"
#include "bergy/value.h"

namespace bergy {

/// What every operation on a table's rows takes.
struct WriteOptions {
  /// An existing branch; `main` if empty.
  std::string branch;
  /// Added to the snapshot's summary.
  Properties snapshot_properties;
  /// If the branch's record of progress has this key, the write does nothing.
  std::string idempotency_key;
  /// Stages the snapshot under this id for write-audit-publish, and leaves the branch where it is.
  std::string wap_id;
  /// How many bytes of rows the write may hold before it spills them to disk.
  int64_t memory_limit = Runtime::current().write_memory();
  /// Where it spills; the system's temporary folder if empty.
  std::string spill_directory;
  /// Asked often, from any thread. Once it returns true, the write throws CancelledError.
  std::function<bool()> cancelled;
  /// Committed with the rows. May be null.
  std::shared_ptr<const ProgressChange> progress;
};

/// What an operation staged.
struct WriteResult {
  int64_t rows_inserted = 0;
  int64_t rows_updated = 0;
  /// Files that go whole are not read, so rows that an equality delete had removed from them count again.
  int64_t rows_deleted = 0;
  /// Data files, delete files and deletion vectors.
  int64_t files_added = 0;
  int64_t files_removed = 0;
  /// The idempotency key was found, so nothing was written.
  bool already_applied = false;
  /// Of an upsert: rows that equal the stored ones, and rows that are older than what the table has had.
  int64_t rows_unchanged = 0;
  int64_t rows_outdated = 0;
};

/// `column = value` in an update. The column may be a field of a struct, as in `address.city`.
/// The value takes the column's type, as a filter's literals do.
struct Assignment {
  std::string column;
  Value value;
};

}  // namespace bergy
