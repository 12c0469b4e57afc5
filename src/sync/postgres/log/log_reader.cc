#include "sync/postgres/log/log_reader.h"

namespace bergy::syncing::postgres {

LogReader::LogReader(const Settings& settings, Connection& connection, const Slot& slot,
                     FollowedTables& tables, Lsn from, const std::atomic<Lsn>& confirmed)
    : settings_(settings),
      connection_(connection),
      slot_(slot),
      tables_(tables),
      confirmed_(confirmed),
      position_(from),
      handed_on_(from),
      began_at_(from) {}

template <typename Work>
void LogReader::on(TableLog& log, Work work) {
  try {
    work();
  } catch (const CopyNeeded& cause) {
    log.table().copy_cause = cause.what();
    throw Interrupted();
  }
}

TableLog* LogReader::find(Oid table) {
  const auto found = logs_.find(table);
  return found == logs_.end() ? nullptr : &found->second;
}

TableLog* LogReader::find_lacking(Oid table) {
  if (!transaction_) throw MalformedError("PostgreSQL sent a change outside a transaction");
  TableLog* log = find(table);
  return log != nullptr && log->lacks(transaction_->commit_lsn) ? log : nullptr;
}

std::deque<SourceBatch> LogReader::read(const ReadLimits& limits) {
  try {
    if (!stream_) open(limits.most_bytes);
    Lsn horizon = 0;
    for (const auto& [oid, log] : logs_) {
      const TablePosition& position = log.position();
      if (position.is_hidden) horizon = std::max({horizon, position.lsn, position.resumed_at});
    }
    gather(limits, horizon);
    find_missed_witnesses();
    refresh_catalog();
    for (auto& [oid, log] : logs_) on(log, [&] { log.finish(position_, last_, awaited_); });
    // The commit of a large transaction needs the memory.
    if (spilled_bytes_ > 0) spill();

    const bool is_hidden = position_ < horizon;
    std::deque<SourceBatch> batches = hand_on(is_hidden);
    batches.back().is_caught_up = !is_hidden && has_reached_goal(limits);
    return batches;
  } catch (const Interrupted&) {
    return {};
  }
}

void LogReader::open(int64_t batch_bytes) {
  const PrintValues print = [this](std::span<const BinaryValue> values) { return connection_.print(values); };
  for (FollowedTable* table : tables_.present()) {
    logs_.try_emplace(table->source.oid, *table, print, batch_bytes);
    // An earlier reader has seen the others.
    for (const Witness& witness : table->position->witnesses) {
      if (witness.lsn >= position_) awaited_.insert(witness.tag);
    }
  }
  refresh_catalog();
  stream_.emplace(settings_.url, slot_.name(), position_, confirmed_);
  // Until now anyone could move the slot, and the server would skip to there without a word.
  if (const std::optional<Slot::State> state = slot_.state(); !state || state->confirmed > position_)
    throw SourceUnavailableError(formatted("another client has moved the slot {}", slot_.name()));
}

bool LogReader::has_reached_goal(const ReadLimits& limits) const {
  if (limits.is_goal_exact) return position_ >= limits.goal;
  return (last_ ? last_->lsn : began_at_) >= limits.goal;
}

void LogReader::find_missed_witnesses() {
  const auto is_missed = [&](const Witness& it) { return it.lsn < position_ && awaited_.contains(it.tag); };
  for (auto& [oid, log] : logs_) {
    if (std::ranges::any_of(log.position().witnesses, is_missed)) log.table().copy_cause = kOtherLog;
  }
}

void LogReader::refresh_catalog() {
  tables_.refresh(std::exchange(describing_xids_, {}));
  std::erase_if(logs_, [](const auto& entry) { return !entry.second.table().is_present; });
  // All are asked, so that one snapshot serves those that need it.
  for (auto& [oid, log] : logs_) {
    try {
      log.follow_catalog(tables_.refreshed_at());
    } catch (const CopyNeeded& cause) {
      log.table().copy_cause = cause.what();
    }
  }
  if (tables_.needs_copy()) throw Interrupted();
}

void LogReader::gather(const ReadLimits& limits, Lsn horizon) {
  const auto has_arrived = [&] {
    return horizon != 0 ? position_ >= horizon : limits.stops_at_goal && has_reached_goal(limits);
  };
  bytes_ = spilled_bytes_ = 0;
  // The last batch may have ended at the start of a transaction, but never inside one.
  bool is_between = true;
  for (bool is_full = false; !is_between || (!is_full && !has_arrived());) {
    if (const std::optional<ReplicationStream::Event> event = stream_->next();
        event && !event->message.empty()) {
      is_between = take(event->message, limits.most_bytes);
    } else if (event) {
      if (!transaction_) position_ = std::max(position_, event->sent_until);
      // A server that shuts down has closed our other connection, and waits for this one.
      if (event->is_urgent) connection_.check_alive();
    }
    if (is_between)
      is_full = bytes_ >= limits.most_bytes || std::chrono::steady_clock::now() >= limits.deadline;
  }
}

bool LogReader::take(std::string_view message, int64_t most_bytes) {
  const auto kind = static_cast<MessageKind>(message.front());
  switch (kind) {
    case MessageKind::kBegin:
      transaction_ = parse_begin(message);
      position_ = std::max(position_, transaction_->commit_lsn);
      return true;
    case MessageKind::kCommit:
      if (!transaction_) throw MalformedError("PostgreSQL sent a commit outside a transaction");
      commit_time_ms_ = transaction_->commit_time_ms;
      last_ = Witness{transaction_->commit_lsn, transaction_->tag};
      awaited_.erase(transaction_->tag);
      transaction_.reset();
      position_ = std::max(position_, parse_commit(message));
      return true;
    case MessageKind::kRelation: take_relation(parse_relation(message)); return false;
    case MessageKind::kInsert:
    case MessageKind::kUpdate:
    case MessageKind::kDelete: take_row(message, most_bytes); return false;
    case MessageKind::kTruncate:
      described_.clear();
      for (const Oid table : parse_truncate(message)) {
        TableLog* log = find_lacking(table);
        if (log != nullptr) on(*log, [&] { log->truncate(transaction_->commit_lsn); });
      }
      return false;
    case MessageKind::kMessage:
      if (const std::optional<int64_t> tag = parse_token(message)) awaited_.erase(*tag);
      return !transaction_;
    case MessageKind::kType:
    case MessageKind::kOrigin: return false;
  }
  throw MalformedError(formatted("PostgreSQL sent a message of the unknown kind {}", static_cast<int>(kind)));
}

void LogReader::take_relation(Relation relation) {
  if (TableLog* log = find(relation.oid)) {
    if (find_lacking(relation.oid) != nullptr) describing_xids_.push_back(transaction_->xid);
    on(*log, [&] { log->describe(relation); });
  }
  described_.push_back(std::move(relation));
}

void LogReader::take_partition(Oid root, const Relation& partition) {
  for (auto& [oid, log] : logs_) {
    if (find_lacking(oid) == nullptr) continue;
    if (oid == root) {
      on(log, [&] { log.note_partition(partition, transaction_->xid); });
    } else if (oid == partition.oid || log.position().table.find_partition(partition.oid) != nullptr) {
      on(log, [] { throw CopyNeeded("it was written as a partition of another table"); });
    }
  }
}

void LogReader::take_row(std::string_view message, int64_t most_bytes) {
  // What an upsert holds for a row, beside its values.
  constexpr int64_t kBytesPerRow = 80;
  constexpr int64_t kBytesPerNull = 8;
  parse_row_change(message, change_);
  TableLog* log = find_lacking(change_.table);
  if (log != nullptr && log->needs_catalog()) {
    refresh_catalog();
    log = find_lacking(change_.table);
  }
  // A partition is described right after its table. By now it may be a table of its own, or gone.
  if (described_.size() > 1 && described_.back().oid != change_.table)
    take_partition(change_.table, described_.back());
  described_.clear();
  if (log == nullptr) return;
  on(*log, [&] { log->apply(change_, transaction_->commit_lsn); });

  const auto values = static_cast<int64_t>(std::max(change_.old_row.size(), change_.new_row.size()));
  bytes_ += kBytesPerRow + std::max(std::ssize(message), kBytesPerNull * values);
  // A batch is always a little over its size, which is no reason to go to the disk.
  if (bytes_ - spilled_bytes_ < most_bytes + (most_bytes / 2)) return;
  spill();
}

void LogReader::spill() {
  spilled_bytes_ = bytes_;
  for (auto& [oid, log] : logs_) on(log, [&] { log.spill(); });
}

std::deque<SourceBatch> LogReader::hand_on(bool is_hidden) {
  std::deque<SourceBatch> batches;
  SourceBatch last{.source_time_ms = std::exchange(commit_time_ms_, std::nullopt)};
  for (auto& [oid, log] : logs_) {
    std::vector<TableChange> changes = log.hand_on(is_hidden, last.rejected);
    for (size_t step = 0; step < changes.size(); ++step) {
      const bool is_last = step + 1 == changes.size();
      if (!is_last && step == batches.size()) batches.emplace_back();
      (is_last ? last : batches[step]).changes.push_back(std::move(changes[step]));
    }
  }
  // Hidden changes may yet be dropped with their branch, and a resumed copy's deleted keys are only in
  // memory.
  if (!is_hidden) handed_on_ = position_;
  batches.push_back(std::move(last));
  return batches;
}

}  // namespace bergy::syncing::postgres
