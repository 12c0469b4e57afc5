// Remembers what was read of a table, so that a commit can check that it still holds.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "bergy/spec/filter.h"

namespace bergy::table {

/// Rows that were read from one version of a table.
struct Read {
  /// The branch or tag whose head was read. Empty for a snapshot that was chosen by its id or by time.
  std::string ref;
  /// That snapshot.
  std::optional<int64_t> snapshot_id;
  /// No row that fails it had any effect on the reader.
  Filter filter;
};

/// The reads of one version of a table, which a transaction checks when it commits. Safe to share between
/// threads.
class ReadLog {
 public:
  void add(Read read);
  /// How many have been added, for `since`.
  int64_t count() const;
  /// One for each ref and snapshot, which covers at least the reads after the first `count`.
  std::vector<Read> since(int64_t count) const;

  /// Whether its handle has been read, at this version or at one that it has moved on from.
  bool was_read() const;
  /// Whether the handle has since moved past another writer's change of rows, and was not read again.
  bool is_outdated() const;
  /// Says that another writer has changed rows since this version.
  void overtake();
  /// The log of the handle's next version, which remembers the two facts above.
  std::shared_ptr<ReadLog> successor() const;
  void forget_earlier_versions();

  /// While it lives, reads are not logged: they are those of a statement at snapshot isolation.
  class Pause {
   public:
    explicit Pause(ReadLog& log);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    ReadLog& log_;
  };

 private:
  struct Entry {
    Read read;
    /// The count just after it.
    int64_t number;
  };

  mutable std::mutex mutex_;
  std::vector<Entry> entries_;
  int64_t count_ = 0;
  bool is_paused_ = false;
  bool is_overtaken_ = false;
  bool was_read_earlier_ = false;
  bool is_outdated_ = false;
};

}  // namespace bergy::table
