// What `sync` asks of a source of changes, such as a database's log or a broker's topic.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/batch_stream.h"
#include "bergy/definitions.h"
#include "bergy/error.h"
#include "bergy/evolution.h"
#include "bergy/identifier.h"
#include "bergy/transaction.h"

namespace bergy {

/// A source throws it for what may pass, such as a lost connection. The sync waits, and starts it again.
/// Any other error stops the sync.
class SourceUnavailableError : public Error {
 public:
  using Error::Error;
};

/// A table as its last commit left it.
struct SyncedTable {
  Schema schema;
  /// The `position` of this sync's last TableChange. Absent if it has made none.
  std::optional<std::string> position;
  int format_version = 2;
};

/// Gives nothing if there is no such table. Asking also fences off any earlier process with the sync's name.
/// Ask before a table's first change. It waits for a commit in flight, so `alter` and `rows` must not call
/// it.
using FindSyncedTable = std::function<std::optional<SyncedTable>(const Identifier& table)>;

/// What happens to one table in one commit. It makes one snapshot, so that none shows a part of it, and none
/// if it has neither rows, nor `alter`, nor a new position.
struct TableChange {
  enum class Kind : uint8_t {
    kAppend,
    /// The rows take the place of all the table's, as after a TRUNCATE.
    kReplace,
    /// The rows have kSyncOperationColumn, and may end with kGapsColumn. Of those with one key, the last
    /// wins.
    kUpsert,
  };

  Identifier table;
  /// For a table that does not exist yet. The sync adds its own properties and the user's.
  std::optional<TableDefinition> definition;
  /// Applied before the rows, which have the resulting columns. It may be called again after a conflict.
  std::function<void(UpdateSchema&)> alter;

  Kind kind = Kind::kAppend;
  std::vector<std::string> keys;
  /// Gives the same rows at each call, since a commit that loses a race is made again. Null for no rows.
  /// It gets the table's schema after `alter`, which has the field ids for kGapsColumn.
  std::function<BatchStream(const Schema& table)> rows;
  int64_t row_count = 0;
  /// The rows are a part of a first copy, which readers of `main` see only with the next change that is not.
  bool is_partial = false;

  /// The source's own bytes, which are committed with the rows. They must hold no row's content.
  std::string position;

  /// In place of `kind`, `keys` and `rows`, for a source that stages its rows itself, with these options in
  /// its last snapshot. It returns false if it has staged none, and may be called again after a conflict.
  std::function<bool(Transaction&, const Schema& table, const WriteOptions&)> write;
};

/// Has `u` to store the row, and `d` to remove its key.
inline constexpr std::string_view kSyncOperationColumn = "__operation";

/// A record that does not fit its table.
struct RejectedRecord {
  Identifier table;
  /// For people, as in `0/16B3748`. With `table` and `record` it tells a record that is read again from a
  /// new one, so equal records of different batches need different positions.
  std::string position;
  std::string cause;
  std::string record;
};

/// Whole transactions of the source. Where the catalog can, all of it is one commit.
struct SourceBatch {
  /// At most one for each table.
  std::vector<TableChange> changes;
  /// Without a table for them, the first stops the sync, and nothing of the batch is committed.
  std::vector<RejectedRecord> rejected;
  /// Given back to `confirm`. A batch with no changes has it too, so that a quiet source can move on.
  std::string end;
  /// It has all that the source had when `start` was first called.
  bool is_caught_up = false;
  /// When the source committed the last of it, in milliseconds since 1970, if that is known.
  /// A sync knows a backlog by it, and then puts compaction off.
  std::optional<int64_t> source_time_ms;
  /// Records in the `changes` that may have been rejected when they were read before, in other company. They
  /// are taken out of the table of rejects. Their `cause` is not used.
  std::vector<RejectedRecord> accepted;
};

/// One thread calls `start` and `read`, and reads the next batch while the last is committed. They must
/// heed the Runtime's cancellation.
class SyncSource {
 public:
  virtual ~SyncSource() = default;

  /// Connects, and goes back to the tables' positions. Tables may be at different ones, and none may get a
  /// change twice. It is called again after any failure, once no commit is in flight.
  virtual void start(FindSyncedTable find_table) = 0;

  /// Returns at the first end of a transaction after the deadline, or after it has about `most_bytes`.
  /// With `until_caught_up`, also as soon as it has caught up.
  virtual SourceBatch read(std::chrono::steady_clock::time_point deadline, int64_t most_bytes,
                           bool until_caught_up) = 0;

  /// That batch, and all before it, are in the tables. It is called from any thread, also during `read`.
  virtual void confirm(const std::string& end) = 0;

  /// Called about once a second, on the reading thread, while it waits for a commit and so cannot `read`.
  virtual void keep_alive() {}
};

}  // namespace bergy
