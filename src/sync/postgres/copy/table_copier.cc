#include "sync/postgres/copy/table_copier.h"

#include "base/runtime/parallel.h"
#include "base/time/clock.h"
#include "bergy/arrow/values.h"
#include "sync/postgres/tables/alteration.h"
#include "sync/postgres/tables/table_history.h"

namespace bergy::syncing::postgres {
namespace {

/// Rows have 32 bits of their transaction's number, which tell old from new over half of that range.
constexpr int64_t kMostTransactionsBeforeResuming = int64_t{1} << 30;

/// Unlike `age`, it says the same of a row at any time, however old that is.
std::string written_since(int64_t xid) {
  return formatted("((xmin::text::int8 - {}) & 4294967295) < 2147483648", xid);
}

}  // namespace

struct TableCopier::Job {
  FollowedTable* table;
  /// That of the next change, once its tasks are planned.
  TablePosition position;
  bool is_resumed = false;
  TableChange::Kind kind = TableChange::Kind::kReplace;
  std::optional<TableSize> size;
  /// Of the pass that gives the newer rows.
  int64_t next_upserted_page = 0;
};

struct TableCopier::Task {
  const Job* job;
  Piece piece;
  std::vector<RowChunk> chunks;
  std::vector<MisfitRow> misfits;
  /// It counts only if the table turns out not to have been altered.
  std::exception_ptr failure;
};

TableCopier::TableCopier(const Settings& settings, Connection& connection, const Slot& slot,
                         FollowedTables& tables)
    : settings_(settings), tables_(tables), snapshot_(std::make_shared<SourceSnapshot>(settings, slot)) {
  // A log that has this also has all that the snapshot sees.
  const Witness token = write_token(connection).witness;
  for (FollowedTable* table : tables.present()) {
    if (table->needs_copy()) add_job(*table, token);
  }
  if (jobs_.empty()) tables.refresh();
}

TableCopier::~TableCopier() = default;

bool TableCopier::is_done() const { return jobs_.empty(); }

void TableCopier::add_job(FollowedTable& table, const Witness& token) {
  const SourceTable* source = snapshot_->find(table.source.name);
  if (source == nullptr || source->membership.empty()) return;
  const std::optional<TablePosition>& earlier = table.position;
  const bool lacks_columns = table.stored && plan_alteration(table.target, *table.stored,
                                                             earlier ? &earlier->table : nullptr, *source)
                                                 .has_foreign_values;
  if (!table.copy_cause && !lacks_columns && !source->key.empty() &&
      has_same_pages(earlier->table, *source) &&
      snapshot_->oldest_xid() - earlier->copy->oldest_xid < kMostTransactionsBeforeResuming) {
    settings_.note(formatted("Resuming the copy of {}", source->name.to_string()));
    Job& job = jobs_.emplace_back(&table, *earlier, true, TableChange::Kind::kAppend);
    job.position.table = *source;
    job.position.witnesses.push_back(token);
    return;
  }
  settings_.note(formatted("Copying {}: {}", source->name.to_string(),
                           table.copy_cause.value_or("its last copy was cut short")));
  jobs_.push_back({.table = &table,
                   .position = {.table = *source,
                                .lsn = snapshot_->lsn(),
                                .witnesses = {token},
                                .copy = CopyProgress{.oldest_xid = snapshot_->oldest_xid()},
                                .copied_at_ms = now_ms(),
                                .is_hidden = true}});
}

SourceBatch TableCopier::next(int64_t most_bytes) {
  const int64_t piece_bytes = most_bytes / static_cast<int64_t>(SourceSnapshot::readers());
  std::vector<Task> tasks;
  auto unplanned = jobs_.begin();
  // Some room is always left over, since pieces are whole pages.
  for (int64_t room = most_bytes; unplanned != jobs_.end() && room > piece_bytes / 2; ++unplanned)
    plan(*unplanned, piece_bytes, room, tasks);
  parallel_waits(SourceSnapshot::readers(), tasks.size(),
                 [&](size_t index) { run(tasks[index], piece_bytes); });

  snapshot_->check_alive();
  tables_.refresh();
  SourceBatch batch;
  for (auto job = jobs_.begin(); job != unplanned;)
    job = conclude(*job, tasks, batch) ? std::next(job) : jobs_.erase(job);
  return batch;
}

void TableCopier::plan(Job& job, int64_t piece_bytes, int64_t& room, std::vector<Task>& tasks) {
  if (!job.size) job.size = snapshot_->size_of(job.position.table);
  CopyProgress& copy = *job.position.copy;
  const bool is_upserting = copy.next_page == CopyProgress::kPastLastPage;
  if (is_upserting) job.kind = TableChange::Kind::kUpsert;
  const std::string condition =
      job.is_resumed ? formatted("{}({})", is_upserting ? "" : "NOT ", written_since(copy.oldest_xid)) : "";
  const int64_t step = job.size->pages_for(piece_bytes);
  int64_t& page = is_upserting ? job.next_upserted_page : copy.next_page;
  while (page != CopyProgress::kPastLastPage && room > piece_bytes / 2) {
    const bool is_last = page + step >= job.size->pages;
    tasks.push_back({&job, {page, is_last ? std::nullopt : std::optional(page + step), condition}});
    room -= std::min(piece_bytes, job.size->bytes);
    page = is_last ? CopyProgress::kPastLastPage : page + step;
  }
}

void TableCopier::run(Task& task, int64_t piece_bytes) {
  int64_t held_bytes = 0;
  const auto take_rows = [&](RowChunk chunk) {
    // Compressed values can make a piece far larger than its pages.
    held_bytes += data::bytes_of(*chunk.rows());
    if (held_bytes > 2 * piece_bytes) chunk.spill();
    task.chunks.push_back(std::move(chunk));
  };
  try {
    snapshot_->read(task.job->position.table, task.piece, take_rows,
                    [&](MisfitRow row) { task.misfits.push_back(std::move(row)); });
  } catch (const IoError&) {
    task.failure = std::current_exception();
  }
}

bool TableCopier::conclude(Job& job, std::vector<Task>& tasks, SourceBatch& batch) {
  FollowedTable& table = *job.table;
  TablePosition& position = job.position;
  if (!table.is_present || table.source.name != position.table.name ||
      !has_same_pages(position.table, table.source))
    return false;

  std::vector<RowChunk> chunks;
  std::vector<RejectedRecord> rejected;
  for (Task& task : tasks) {
    if (task.job != &job) continue;
    if (task.failure) std::rethrow_exception(task.failure);
    std::ranges::move(task.chunks, std::back_inserter(chunks));
    for (MisfitRow& row : task.misfits) {
      position.note_rejected(row.key_hash);
      rejected.push_back({table.target,
                          formatted("{}, from page {}", lsn_text(snapshot_->lsn()), task.piece.first_page),
                          std::move(row.cause), std::move(row.record)});
    }
  }
  const bool is_upserting = job.kind == TableChange::Kind::kUpsert;
  if (is_upserting && !rejected.empty()) {
    table.copy_cause = "a row that does not fit was written while it was copied";
    return false;
  }

  const bool is_whole =
      (job.is_resumed ? job.next_upserted_page : position.copy->next_page) == CopyProgress::kPastLastPage;
  if (is_whole) {
    position.copy.reset();
    if (job.is_resumed) position.resumed_at = snapshot_->lsn();
  }
  if (is_upserting && !is_whole && chunks.empty()) return true;
  table.copy_cause.reset();
  give_rows(batch.changes.emplace_back(table.move_to(position)),
            std::exchange(job.kind, TableChange::Kind::kAppend), position.table, std::move(chunks));
  std::ranges::move(rejected, std::back_inserter(batch.rejected));
  return !is_whole;
}

}  // namespace bergy::syncing::postgres
