// Sources for tests of the sync's core, and what their tables must hold.
#pragma once

#include <arrow/api.h>
#include <gmock/gmock.h>

#include <atomic>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "base/runtime/cancellation.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/streams.h"
#include "bergy/engine/sync_source.h"
#include "bergy/sync.h"
#include "support/temp_dir.h"
#include "sync/faulty_metastore.h"

namespace bergy::test {

/// Each is an `id` and a `value`.
using Pairs = std::vector<std::pair<int64_t, int64_t>>;
/// As a value, it deletes the row.
inline constexpr int64_t kDeleted = -1;

inline BatchStream stream_of(const Pairs& rows, bool has_operations = false) {
  arrow::Int64Builder ids;
  arrow::Int64Builder values;
  arrow::StringBuilder operations;
  for (const auto& [id, value] : rows) {
    data::check(ids.Append(id));
    data::check(values.Append(value));
    if (has_operations) data::check(operations.Append(value == kDeleted ? "d" : "u"));
  }
  arrow::FieldVector fields{arrow::field("id", arrow::int64()), arrow::field("value", arrow::int64())};
  arrow::ArrayVector columns{data::unwrap(ids.Finish()), data::unwrap(values.Finish())};
  if (has_operations) {
    fields.push_back(arrow::field(std::string(kSyncOperationColumn), arrow::utf8()));
    columns.push_back(data::unwrap(operations.Finish()));
  }
  return data::to_batch_stream(arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(rows), columns));
}

/// Sorted.
inline Pairs pairs_in(const Table& table, ScanOptions options = {}) {
  options.columns = {"id", "value"};
  const auto reader = data::to_reader(table.scan(options).to_arrow());
  Pairs rows;
  while (const data::BatchPtr batch = data::next_batch(*reader)) {
    const auto* ids = batch->column_data(0)->GetValues<int64_t>(1);
    const auto* values = batch->column_data(1)->GetValues<int64_t>(1);
    for (int64_t row = 0; row < batch->num_rows(); ++row) rows.emplace_back(ids[row], values[row]);
  }
  std::ranges::sort(rows);
  return rows;
}

/// Sorted.
inline std::vector<std::string> texts_in(const Table& table, const std::string& column) {
  const auto reader = data::to_reader(table.scan({.columns = {column}}).to_arrow());
  std::vector<std::string> texts;
  while (const data::BatchPtr batch = data::next_batch(*reader)) {
    for (const auto text : arrow::StringArray(batch->column_data(0)))
      texts.emplace_back(text.value_or("NULL"));
  }
  std::ranges::sort(texts);
  return texts;
}

inline TableChange change_of(const Identifier& table, TableChange::Kind kind, const Pairs& rows,
                             std::string position) {
  TableChange change{
      .table = table,
      .definition = TableDefinition{.schema = {.fields = {{.name = "id", .type = types::int64()},
                                                          {.name = "value", .type = types::int64()}}}},
      .kind = kind,
      .keys = {"id"},
      .row_count = std::ssize(rows),
      .position = std::move(position)};
  if (!rows.empty())
    change.rows = [=](const Schema&) { return stream_of(rows, kind == TableChange::Kind::kUpsert); };
  return change;
}

/// Gives the batches that a function makes, of the table `t`, until it makes none.
class BatchSource final : public SyncSource {
 public:
  explicit BatchSource(std::function<std::optional<SourceBatch>()> next) : next_(std::move(next)) {}
  /// A batch for each.
  explicit BatchSource(std::vector<TableChange> changes)
      : next_([changes = std::move(changes), given = size_t{0}]() mutable {
          return given < changes.size() ? std::optional(SourceBatch{.changes = {changes[given++]}})
                                        : std::nullopt;
        }) {}

  void start(FindSyncedTable find_table) override { found = find_table("t"); }
  SourceBatch read(std::chrono::steady_clock::time_point /*deadline*/, int64_t /*most_bytes*/,
                   bool /*until_caught_up*/) override {
    return next_().value_or(SourceBatch{.is_caught_up = true});
  }
  void confirm(const std::string& /*end*/) override {}

  std::optional<SyncedTable> found;

 private:
  std::function<std::optional<SourceBatch>()> next_;
};

/// A database's log. Each transaction upserts and deletes in `accounts`, and appends to `journal`, where a
/// row that is written twice shows. Like a replication slot, it forgets what has been confirmed.
struct ChangeLog {
  struct Entry {
    Pairs accounts;
    Pairs journal;
    std::vector<std::string> bad_records;
  };

  explicit ChangeLog(int transactions) {
    std::mt19937 random(static_cast<unsigned>(transactions));
    int64_t serial = 0;
    for (int i = 0; i < transactions; ++i) {
      Entry& entry = entries.emplace_back();
      entry.accounts = {{random() % 8, kDeleted}, {random() % 8, ++serial}, {random() % 8, ++serial}};
      entry.journal = {{i, 1}, {i, 2}};
    }
  }

  Pairs rows_after(const std::string& table, size_t transactions) const {
    std::map<int64_t, int64_t> accounts;
    Pairs journal;
    for (const Entry& entry : std::span(entries).first(transactions)) {
      for (const auto& [id, value] : entry.accounts) accounts[id] = value;
      journal.insert(journal.end(), entry.journal.begin(), entry.journal.end());
    }
    std::erase_if(accounts, [](const auto& account) { return account.second == kDeleted; });
    return table == "journal" ? journal : Pairs(accounts.begin(), accounts.end());
  }

  std::vector<Entry> entries;
  /// How many of them a source may read yet.
  std::atomic<size_t> written = SIZE_MAX;
  std::atomic<size_t> confirmed = 0;
};

class LogSource final : public SyncSource {
 public:
  explicit LogSource(ChangeLog& log, size_t per_batch = 2) : log_(log), per_batch_(per_batch) {}

  void start(FindSyncedTable find_table) override {
    reach("start");
    next_ = log_.confirmed;
    for (const char* table : {"accounts", "journal"}) {
      const std::optional<SyncedTable> found = find_table(table);
      positions_[table] = found && found->position ? std::stoul(*found->position) : 0;
    }
    reach("started");
  }

  SourceBatch read(std::chrono::steady_clock::time_point deadline, int64_t /*most_bytes*/,
                   bool until_caught_up) override {
    reach("read");
    const size_t available = std::min(log_.entries.size(), log_.written.load());
    const size_t end = std::max(next_, std::min(available, next_ + per_batch_));
    if (end == next_ && !until_caught_up) cancellable_sleep(deadline - std::chrono::steady_clock::now());
    SourceBatch batch{.end = std::to_string(end), .is_caught_up = end >= available};
    add(batch, "accounts", TableChange::Kind::kUpsert, &ChangeLog::Entry::accounts, end);
    add(batch, "journal", TableChange::Kind::kAppend, &ChangeLog::Entry::journal, end);
    for (; next_ < end; ++next_) {
      for (const std::string& record : log_.entries[next_].bad_records)
        batch.rejected.push_back({"accounts", "entry " + std::to_string(next_), "it is bad", record});
    }
    return batch;
  }

  void confirm(const std::string& end) override {
    reach("confirm");
    log_.confirmed = std::max<size_t>(log_.confirmed, std::stoul(end));
    reach("confirmed");
  }

  void keep_alive() override { reach("keep_alive"); }

  /// Called at each point where a source can fail, from any thread.
  std::function<void(std::string_view point)> on_point;

 private:
  void reach(std::string_view point) const {
    if (on_point) on_point(point);
  }

  void add(SourceBatch& batch, const std::string& table, TableChange::Kind kind,
           Pairs ChangeLog::Entry::* part, size_t end) {
    Pairs rows;
    for (size_t i = std::max(next_, positions_[table]); i < end; ++i)
      std::ranges::copy(log_.entries[i].*part, std::back_inserter(rows));
    if (rows.empty()) return;
    TableChange& change = batch.changes.emplace_back(change_of(table, kind, rows, std::to_string(end)));
    change.rows = [this, given = change.rows](const Schema& schema) {
      reach("rows");
      return given(schema);
    };
  }

  ChangeLog& log_;
  size_t per_batch_;
  size_t next_ = 0;
  std::map<std::string, size_t> positions_;
};

/// An empty catalog, and the warnings that work on it gives.
struct SyncBench {
  explicit SyncBench(bool is_atomic = true) : metastore(std::make_shared<FaultyMetastore>(is_atomic)) {}

  SyncProgress run(SyncSource& source) {
    const Runtime::Scope scope(Runtime::current().share(
        {.on_warning = [this](const std::string& text) { warnings += text + "\n"; }}));
    return sync(catalog, source, options);
  }

  Pairs rows(const Identifier& table) const { return pairs_in(catalog.load_table(table)); }

  /// The tables equal the log's end, and no snapshot has a part of a transaction.
  void expect_whole(const ChangeLog& log) const {
    for (const std::string name : {"accounts", "journal"}) {
      const Table table = catalog.load_table(name);
      EXPECT_EQ(pairs_in(table), log.rows_after(name, log.entries.size())) << name;
      std::vector<Pairs> states;
      for (size_t count = 1; count <= log.entries.size(); ++count)
        states.push_back(log.rows_after(name, count));
      for (const Snapshot& snapshot : table.snapshots())
        EXPECT_THAT(states, testing::Contains(pairs_in(table, {.snapshot_id = snapshot.snapshot_id})))
            << name;
    }
  }

  TempDir folder;
  std::shared_ptr<FaultyMetastore> metastore;
  Catalog catalog = open_catalog(metastore, {.warehouse = folder.path()}, nullptr);
  /// The library gives up on an unknown outcome at once, and so leaves it to the sync.
  SyncOptions options{.once = true, .properties = {{"commit.status-check.num-retries", "0"}}};
  std::string warnings;
};

/// Fails the test if the condition does not come true.
inline void await_that(const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition() && std::chrono::steady_clock::now() < limit)
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  EXPECT_TRUE(condition());
}

}  // namespace bergy::test
