// Keeps tables current from a database's log, a topic or a landing folder, with each change exactly once.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/error.h"
#include "bergy/load.h"

namespace bergy {

class SyncSource;

/// A newer process has taken over the sync. This one commits nothing more, and must not start again.
class SupersededError : public Error {
 public:
  using Error::Error;
};

/// The counts are of this call.
struct SyncProgress {
  /// Batches that changed a table.
  int64_t commits = 0;
  int64_t rows = 0;
  int64_t rows_rejected = 0;
  /// Of a folder.
  int64_t files = 0;
  /// How often the sync has started again after a failure that may pass.
  int64_t restarts = 0;
  /// Steps of compaction and expiry.
  int64_t upkeep_steps = 0;
  /// The time spent in those commits, and in those steps.
  int64_t commit_ms = 0;
  int64_t upkeep_ms = 0;
  /// How long ago the source had the last change of the last batch; 0 if that batch found nothing new.
  std::optional<int64_t> lag_ms;
  /// When the last batch ended, with or without changes, in milliseconds since 1970.
  std::optional<int64_t> last_batch_ms;
  /// False while it waits to start again.
  bool is_connected = false;
};

/// The names are those of `bergy sync`'s flags.
struct SyncOptions {
  /// A table keeps a position for each name. Of two processes with one name, the newer stops the older.
  std::string name = "default";
  /// A batch is committed after this long, or once it has about `commit_size` bytes.
  std::chrono::milliseconds commit_every{10'000};
  int64_t commit_size = int64_t{64} << 20;
  /// Returns once the tables have what the source had at the start.
  bool once = false;
  /// Records that do not fit are set aside in this table. Without it, the first stops the sync.
  std::optional<Identifier> rejects;
  /// For new tables.
  Properties properties;
  /// Leaves compaction and expiry to others.
  bool no_upkeep = false;

  // PostgreSQL.

  /// Such as `public.orders`. All of them if it is empty.
  std::vector<std::string> tables;
  /// In place of syncing, compares the source's rows with the tables'.
  bool verify = false;
  /// In place of syncing, removes what the source keeps for this sync.
  bool drop_slot = false;

  // Kafka.

  /// librdkafka's settings, and those of a schema registry. They overrule the file, which has a line
  /// `NAME=VALUE` for each.
  Properties kafka;
  std::string kafka_file;
  /// Its URL.
  std::string schema_registry;
  /// The field, such as `source.table`, that names each record's table. The target is then a namespace.
  std::string route_by;
  /// `topic`, `partition`, `offset`, `timestamp` or `key`, for the column `kafka_PART`; or `PART=COLUMN`.
  std::vector<std::string> record_columns;
  /// Where a first run begins: `earliest`, which is the default, `latest`, or a time.
  std::string start_from;
  /// The same, for where to go on if the broker lacks the tables' position. Without it, that is an error.
  std::string reset_to;

  // Folders and Kafka.

  /// How the files or the records are read. The sync itself sets `new_files` and `merge_schema`.
  std::optional<LoadOptions> load;

  /// Asked often, from any thread. Once it returns true, the sync drops what it has not committed, and
  /// returns.
  std::function<bool()> stop;
  /// Told of each batch and each restart, one call at a time, from any thread. What it throws stops the sync.
  std::function<void(const SyncProgress&)> on_progress;
  /// Gets lines for people, such as what `verify` found, one call at a time. May be empty.
  std::function<void(const std::string& line)> on_note;
  /// Rewords the causes in the table of rejects, as LoadOptions::reword. May be empty.
  std::function<std::string(std::string_view message)> reword;
};

/// Runs until it is stopped, or with `once` until it has caught up. `source` is a `postgresql://` URL, whose
/// tables go to the namespace `target`; or a `kafka://` URL, a folder or a pattern of files, whose rows go to
/// the table `target`.
///
/// Whatever it throws, the tables have whole batches, and the next call goes on from there.
SyncProgress sync(Catalog& catalog, const std::string& source, const std::string& target,
                  const SyncOptions& options = {});

/// The same for a source of your own, which names its tables. See bergy/engine/sync_source.h.
SyncProgress sync(Catalog& catalog, SyncSource& source, const SyncOptions& options = {});

}  // namespace bergy
