#include "sync/postgres/source.h"

#include "base/runtime/cancellation.h"
#include "sync/postgres/copy/table_copier.h"
#include "sync/postgres/log/log_reader.h"
#include "sync/postgres/origin.h"
#include "sync/postgres/slot_mover.h"
#include "sync/postgres/tables/system_catalog.h"
#include "sync/postgres/verify.h"
#include "sync/run.h"

namespace bergy::syncing::postgres {
namespace {

using Clock = std::chrono::steady_clock;

/// It then stops, and so lets go of the slot.
void fence_off_older_process(const Settings& settings, const FindSyncedTable& find_table) {
  Connection connection(settings.url);
  const std::string database_mark = read_database_mark(settings, connection);
  begin_reading_after(connection, {});
  for (const SourceTable& table : read_source_tables(connection, settings.tables)) {
    if (!table.obstacle.empty()) continue;
    require_same_origin(settings, database_mark, table);
    find_table({settings.target, table.name.name});
  }
}

}  // namespace

/// All that lasts from one `start` to the next.
class PostgresSource::Session {
 public:
  Session(PostgresSource& source, FindSyncedTable find_table)
      : source_(source),
        settings_(source.settings_),
        connection_(settings_.url),
        slot_(settings_, connection_) {
    slot_.check_server();
    if (settings_.is_verifying && !slot_.state())
      throw NotFoundError(formatted("there is nothing to verify: the server has no slot {}", slot_.name()));
    tables_.emplace(settings_, connection_, slot_, std::move(find_table), source.warned_);
    handed_on_ = open_slot();
    const Token start = write_token(connection_);
    source.goal_ = source.goal_ == 0 ? start.written_at : std::min(source.goal_, start.written_at);
    mover_.emplace(settings_, connection_, *tables_, handed_on_, start);
    for (FollowedTable* table : tables_->present()) {
      if (source.lacking_rows_.erase(table->target) > 0)
        table->copy_cause = "an update left out a large value that the table does not have";
    }
  }

  SourceBatch read(Clock::time_point deadline, int64_t most_bytes, bool until_caught_up) {
    while (ready_.empty()) {
      if (copier_ || tables_->needs_copy()) {
        copy(deadline, most_bytes, until_caught_up);
      } else {
        follow(deadline, most_bytes, until_caught_up);
      }
    }
    SourceBatch batch = std::move(ready_.front());
    ready_.pop_front();
    return batch;
  }

  ReplicationStream* stream() { return reader_ ? reader_->stream() : nullptr; }

  void verify() {
    if (!is_at_snapshot_) throw CancelledError("the sync was stopped before it could verify the tables");
    verify_tables(settings_, *tables_, *snapshot_);
  }

 private:
  /// Gives where the slot stands.
  Lsn open_slot() {
    const std::optional<Slot::State> state = slot_.state();
    if (state && !state->is_lost) return state->confirmed;
    for (const FollowedTable* table : tables_->present()) {
      if (!table->position || table->position->table.membership != table->source.membership) continue;
      throw InvalidInputError(
          formatted("the slot {} {}, so the changes to {} after {} are lost. To have the tables copied "
                    "again, run: DROP PUBLICATION {}",
                    slot_.name(), state ? "has been invalidated, as by max_slot_wal_keep_size" : "is gone",
                    table->source.name.to_string(), lsn_text(table->position->lsn), slot_.name()));
    }
    slot_.drop();
    slot_.create();
    return slot_.state().value().confirmed;
  }

  void copy(Clock::time_point deadline, int64_t most_bytes, bool is_hurried) {
    if (!copier_) {
      // A table that keeps needing a copy gets one for each commit's interval, and not one after another.
      constexpr std::chrono::milliseconds kLeastPause{100};
      const Clock::duration pause =
          is_hurried ? kLeastPause : std::max<Clock::duration>(kLeastPause, copy_interval_);
      if (last_copy_at_) cancellable_sleep(*last_copy_at_ + pause - Clock::now());
      last_copy_at_ = Clock::now();
      snapshot_ = nullptr;
      copier_.emplace(settings_, connection_, slot_, *tables_);
      if (settings_.is_verifying) snapshot_ = copier_->snapshot();
    }
    copy_interval_ = std::max(copy_interval_, deadline - Clock::now());
    SourceBatch batch = copier_->is_done() ? SourceBatch() : copier_->next(most_bytes);
    if (copier_->is_done()) copier_.reset();
    if (!batch.changes.empty()) ready_.push_back(std::move(batch));
  }

  void follow(Clock::time_point deadline, int64_t most_bytes, bool until_caught_up) {
    if (is_at_snapshot_) {
      ready_.push_back({.is_caught_up = true});
      return;
    }
    copy_interval_ = std::max(copy_interval_, deadline - Clock::now());
    if (settings_.is_verifying && !snapshot_) snapshot_ = std::make_shared<SourceSnapshot>(settings_, slot_);
    if (!reader_) reader_.emplace(settings_, connection_, slot_, *tables_, handed_on_, source_.confirmed_);
    ready_ = reader_->read({.deadline = deadline,
                            .most_bytes = most_bytes,
                            .goal = snapshot_ ? snapshot_->lsn() : source_.goal_,
                            .is_goal_exact = snapshot_ != nullptr,
                            .stops_at_goal = until_caught_up || snapshot_});
    handed_on_ = reader_->handed_on();
    if (ready_.empty()) return reader_.reset();
    SourceBatch& last = ready_.back();
    last.end = mover_->end_of_batch(handed_on_, until_caught_up && last.is_caught_up);
    is_at_snapshot_ = snapshot_ && last.is_caught_up;
  }

  PostgresSource& source_;
  const Settings& settings_;
  Connection connection_;
  Slot slot_;
  std::optional<FollowedTables> tables_;
  std::optional<SlotMover> mover_;
  /// At most one of these two.
  std::optional<TableCopier> copier_;
  std::optional<LogReader> reader_;
  std::deque<SourceBatch> ready_;
  /// The batches so far have all that committed before this.
  Lsn handed_on_ = 0;

  std::optional<Clock::time_point> last_copy_at_;
  Clock::duration copy_interval_{};

  /// When verifying: the newest, so that no table is ahead of it.
  std::shared_ptr<SourceSnapshot> snapshot_;
  bool is_at_snapshot_ = false;
};

PostgresSource::PostgresSource(Settings settings) : settings_(std::move(settings)) {}
PostgresSource::~PostgresSource() = default;

void PostgresSource::start(FindSyncedTable find_table) {
  session_ = nullptr;
  confirmed_ = 0;
  with_catalog([&] {
    try {
      session_ = std::make_unique<Session>(*this, find_table);
    } catch (const SlotInUseError&) {
      if (!settings_.is_verifying) fence_off_older_process(settings_, find_table);
      throw;
    }
  });
}

SourceBatch PostgresSource::read(Clock::time_point deadline, int64_t most_bytes, bool until_caught_up) {
  if (!session_) throw SourceUnavailableError("lost the connection to PostgreSQL");
  try {
    SourceBatch batch;
    with_catalog([&] { batch = session_->read(deadline, most_bytes, until_caught_up); });
    return batch;
  } catch (const SourceUnavailableError&) {
    // A server that shuts down waits for the slot's reader to leave.
    session_ = nullptr;
    throw;
  }
}

void PostgresSource::confirm(const std::string& end) {
  has_worked_ = true;
  with_catalog([&] {
    if (const std::optional<Lsn> lsn = settle_batch(settings_, end)) confirmed_ = *lsn;
  });
}

void PostgresSource::with_catalog(const std::function<void()>& work) const {
  try {
    work();
  } catch (const ServerError&) {
    throw;
  } catch (const MalformedError&) {
    throw;
  } catch (const Error&) {
    rethrow_as_setback(has_worked_);
  }
}

void PostgresSource::keep_alive() {
  try {
    if (session_ && session_->stream() != nullptr) session_->stream()->report();
  } catch (const SourceUnavailableError&) {
    session_ = nullptr;  // The next `read` says so.
  }
}

void PostgresSource::finish() {
  try {
    if (session_ && session_->stream() != nullptr) session_->stream()->close();
  } catch (const Error&) {
    // The tables' positions are what counts.
  }
}

void PostgresSource::verify() {
  if (!session_)
    throw SourceUnavailableError("lost the connection to PostgreSQL before the tables were verified");
  session_->verify();
}

}  // namespace bergy::syncing::postgres
