// Copies the tables that need it from one snapshot, a batch at a time.
//
// A copy goes by pages, and each commit records the next. A snapshot does not outlast its process, so a copy
// resumes from a new one, in which rows have moved. But a row that no transaction has written since the first
// snapshot is still on its page. So the rest of the pages give only such old rows; then all pages give the
// newer rows, as upserts; and last the log removes the keys that were deleted between the two snapshots.
#pragma once

#include <list>
#include <memory>

#include "sync/postgres/copy/snapshot.h"
#include "sync/postgres/followed_tables.h"

namespace bergy::syncing::postgres {

class TableCopier {
 public:
  /// All must outlast this.
  TableCopier(const Settings& settings, Connection& connection, const Slot& slot, FollowedTables& tables);
  ~TableCopier();

  /// A table that is altered meanwhile is given up, and so still needs a copy.
  bool is_done() const;
  /// Partial changes with about so many bytes. The batch has no `end`.
  SourceBatch next(int64_t most_bytes);

  const std::shared_ptr<SourceSnapshot>& snapshot() const { return snapshot_; }

 private:
  struct Job;
  struct Task;

  void add_job(FollowedTable& table, const Witness& token);
  /// Adds tasks of one kind, for at most `room` bytes, which it takes off.
  void plan(Job& job, int64_t piece_bytes, int64_t& room, std::vector<Task>& tasks);
  void run(Task& task, int64_t piece_bytes);
  /// False if the job is over.
  bool conclude(Job& job, std::vector<Task>& tasks, SourceBatch& batch);

  const Settings& settings_;
  FollowedTables& tables_;
  std::shared_ptr<SourceSnapshot> snapshot_;
  std::list<Job> jobs_;
};

}  // namespace bergy::syncing::postgres
