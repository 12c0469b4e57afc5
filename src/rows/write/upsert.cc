#include "rows/write/upsert.h"

#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "bergy/arrow/status.h"
#include "bergy/engine/messages.h"
#include "bergy/engine/planning.h"
#include "bergy/error.h"
#include "rows/feed/unchanged_rows.h"
#include "rows/write/append.h"
#include "rows/write/equality_deletes.h"
#include "rows/write/lineage.h"
#include "table/transaction.h"

namespace bergy::rows {
namespace {

using data::BatchPtr;

/// PostgreSQL leaves values out only of rows of about 2 kB, so a row this small has none.
constexpr int64_t kSurelyWholeRowBytes = 256;

struct UpsertRequest {
  table::Transaction& transaction;
  ChangeFeed& feed;
  const UpsertOptions& upsert;
  const UpsertClauses& clauses;
  /// Set for equality deletes.
  std::optional<PartitionSpec> delete_spec;
};

/// Makes one snapshot of some of a feed's events.
class UpsertStep {
 public:
  /// Finds out what the events from `begin` up to `end` do, less `withheld`.
  UpsertStep(const UpsertRequest& request, const WriteOptions& options, int32_t begin, int32_t end,
             int32_t withheld = -1)
      : request_(request),
        feed_(request.feed),
        changes_(request.transaction, options, mode_of(*request.transaction.state().metadata, "merge")),
        stored_(changes_, feed_),
        begin_(begin),
        end_(end) {
    if (feed_.is_ordered_feed()) recall();
    if (!request.delete_spec || needs_stored_rows()) stored_.find();
    if (memory_) adopt_basis(*memory_);
    outcome_ = apply_events(feed_, {stored_, remembered_, facts_, request.clauses.continues_input}, begin_,
                            end_, withheld);
  }

  /// A delete that ends the events may be the first half of a change of key, whose second half comes in a
  /// later upsert and lacks the row's large values. Those can only be had if some snapshot has the row. So if
  /// these events also wrote it, the delete needs a step of its own.
  std::optional<int32_t> delete_to_withhold() const {
    const std::optional<int32_t> event = last_delete();
    if (!event || request_.upsert.remember_ms == 0 || !changes_.options().wap_id.empty()) return std::nullopt;
    const RowSource row = outcome_.replaced[*event];
    if (row.kind != RowSource::Kind::kEvent || outcome_.is_lent[*event] ||
        (feed_.events()[row.number].gaps == 0 &&
         data::bytes_of(*feed_.rows().row(row.number)) <= kSurelyWholeRowBytes))
      return std::nullopt;
    return event;
  }

  WriteResult stage() {
    SnapshotChange change{.intent = Intent::kUpdate, .description = "upsert"};
    WriteResult result{.rows_outdated = outcome_.outdated};
    for (int32_t key = 0; key < feed_.key_count(); ++key) {
      if (!(stored_.has(key) ? request_.clauses.updates : request_.clauses.inserts)) outcome_.keys[key] = {};
    }
    const NewRows rows({feed_, outcome_, stored_, [this] { return read_deleted_row(); }},
                       request_.upsert.missing_columns, changes_.options());
    for (const Outcome::OfKey& key : outcome_.keys) is_written_.push_back(key.event >= 0);
    if (request_.delete_spec) {
      write_by_equality(rows, *request_.delete_spec, change, result);
    } else {
      write_by_position(rows, result);
    }
    if (stored_.were_sought()) {
      change.read = changes_.read_set("merge", feed_.filter(false));
      // A stored row that made it skip an event is in no file that it changes.
      if (leaves_a_stored_row()) changes_.rely_on(*change.read);
    }
    if (memory_) change.progress.values = remember(*memory_);
    return changes_.stage(std::move(change), result);
  }

 private:
  void recall() {
    FeedMemory& memory =
        memory_.emplace(changes_.table(), branch_of(changes_.options()), request_.upsert.remember_ms);
    facts_ = memory.facts();
    memory.facts().newest_snapshot = request_.feed.place_after_snapshots(facts_.newest_snapshot);
    if (const std::optional<SourceLog>& log = feed_.log(); log && !log->table.empty()) {
      if (!log->is_chosen && !facts_.source_table.empty() && facts_.source_table != log->table) {
        throw InvalidInputError(
            formatted("these events are of {0}, but {1} has had those of {2}; if that is meant, pass {3}",
                      log->table, changes_.table().name, facts_.source_table,
                      option_in_message("source_table", "'" + log->table + "'")));
      }
      memory.facts().source_table = log->table;
    }
    std::string_view earliest = feed_.order(begin_);
    for (int32_t event = begin_; event < end_; ++event) earliest = std::min(earliest, feed_.order(event));
    // The ordering column decides only for keys that are not remembered at all.
    if (feed_.has_positions() && feed_.ordering_id()) earliest = {};
    remembered_ = memory.recall(feed_.fingerprints(), earliest);
  }

  void adopt_basis(FeedMemory& memory) const {
    FeedBasis basis = feed_.basis();
    if (!feed_.has_positions()) basis.order_kind = stored_.order_kind();
    memory.adopt(std::move(basis));
  }

  bool needs_stored_rows() const {
    return feed_.ordering_id() || feed_.has_gaps() || !remembered_.empty() ||
           std::ranges::any_of(feed_.events(), &ChangeFeed::Event::may_lack_key) || newest_delete();
  }

  /// The last event in the log, if it is a delete that may be followed by a create with gaps. Of
  /// repeats, the first.
  std::optional<int32_t> newest_delete() const {
    const std::optional<SourceLog>& log = feed_.log();
    if (!feed_.has_positions() || !log || !log->omits_values) return std::nullopt;
    int32_t newest = begin_;
    for (int32_t event = begin_; event < end_; ++event) {
      const ChangeFeed::Event& one = feed_.events()[event];
      const ChangeFeed::Event& other = feed_.events()[newest];
      const bool is_alike = one.key == other.key && one.action == other.action;
      if (is_alike ? feed_.order(event) > feed_.order(newest) : feed_.order(event) >= feed_.order(newest))
        newest = event;
    }
    return feed_.events()[newest].action == ChangeFeed::Action::kDelete ? std::optional(newest)
                                                                        : std::nullopt;
  }

  /// The same, if it counts and finds a row.
  std::optional<int32_t> last_delete() const {
    const std::optional<int32_t> event = newest_delete();
    return event && outcome_.replaced[*event].exists() ? event : std::nullopt;
  }

  BatchPtr read_deleted_row() const {
    const FeedMemory::DeletedRow& row = facts_.deleted_row;
    const Snapshot* snapshot = changes_.metadata().find_snapshot(row.snapshot_id);
    std::vector<ScanTask> tasks =
        plan_files(changes_.table(), {.snapshot = snapshot, .is_for_whole_files = true}).tasks;
    std::erase_if(tasks,
                  [&](const ScanTask& task) { return FeedMemory::file_mark(task.file.path) != row.file; });
    return tasks.empty() ? nullptr : read_positions(changes_.table(), tasks[0], std::span(&row.position, 1));
  }

  bool stores(int32_t key) const {
    return is_written_[key] && !feed_.events()[outcome_.keys[key].event].deletes();
  }

  bool leaves_a_stored_row() const {
    for (int32_t key = 0; key < feed_.key_count(); ++key) {
      if (!is_written_[key] && stored_.has(key)) return true;
    }
    return false;
  }

  void write_by_position(const NewRows& rows, WriteResult& result) {
    std::vector<int32_t> candidates;
    for (int32_t key = 0; request_.upsert.skip_unchanged && key < feed_.key_count(); ++key) {
      if (stored_.has(key) && !stored_.has_several(key) && stores(key)) candidates.push_back(key);
    }
    for (const int32_t key : unchanged_keys(feed_, rows, stored_, std::move(candidates))) {
      is_written_[key] = false;
      ++result.rows_unchanged;
    }
    const int64_t removed = stored_.remove([&](int32_t key) { return is_written_[key]; });
    for (size_t batch = 0; batch < rows.batch_count(); ++batch)
      insert(rows, batch, has_lineage(changes_.metadata()), result);
    result.rows_deleted = removed - result.rows_updated;
  }

  void write_by_equality(const NewRows& rows, const PartitionSpec& spec, SnapshotChange& change,
                         WriteResult& result) {
    EqualityDeleteWriter deletes(changes_, spec, feed_.key_ids());
    for (size_t batch = 0; batch < rows.batch_count(); ++batch) {
      const std::span<const int32_t> keys = rows.keys(batch);
      std::vector<int32_t> chosen;
      for (int32_t row = 0; row < std::ssize(keys); ++row) {
        if (keys[row] >= 0) chosen.push_back(row);
      }
      deletes.write(*rows.rows(batch), chosen);
      result.rows_deleted += std::ssize(chosen);
      insert(rows, batch, false, result);
    }
    result.rows_deleted -= result.rows_inserted + result.rows_updated;
    deletes.finish(change);
  }

  /// Inserts those of the batch's rows that are stored, and counts them.
  void insert(const NewRows& rows, size_t batch, bool keeps_ids, WriteResult& result) {
    const std::span<const int32_t> keys = rows.keys(batch);
    std::vector<int32_t> chosen;
    arrow::Int64Builder row_ids;
    for (int32_t row = 0; row < std::ssize(keys); ++row) {
      if (keys[row] < 0 || !stores(keys[row])) continue;
      chosen.push_back(row);
      ++(stored_.has(keys[row]) ? result.rows_updated : result.rows_inserted);
      const std::optional<int64_t> row_id = stored_.row_id(keys[row]);
      if (keeps_ids) data::check(row_id ? row_ids.Append(*row_id) : row_ids.AppendNull());
    }
    if (chosen.empty()) return;
    BatchPtr values = rows.rows(batch);
    if (chosen.size() < keys.size()) values = data::take(*values, chosen);
    changes_.insert(keeps_ids ? with_row_ids(changes_.metadata(), *values, data::unwrap(row_ids.Finish()))
                              : values);
  }

  std::vector<ProgressValue> remember(FeedMemory& memory) const {
    // Also what the rows say themselves, since they may be erased, or their ordering column dropped.
    for (int32_t key = 0; key < feed_.key_count(); ++key) {
      const Outcome::OfKey& last = outcome_.keys[key];
      if (last.is_news) {
        memory.remember(feed_.fingerprints()[key], {last.change, feed_.order(last.event)});
      } else if (last.event < 0 && !feed_.has_positions() &&
                 stored_.version(key) > (remembered_.empty() ? "" : remembered_[key].order)) {
        memory.remember(feed_.fingerprints()[key], {LastChange::Kind::kStored, stored_.version(key)});
      }
    }
    FeedMemory::Facts& facts = memory.facts();
    for (int32_t event = begin_; feed_.has_positions() && event < end_; ++event)
      facts.newest_time_ms = std::max(facts.newest_time_ms, feed_.time_ms(event));
    if (const std::optional<int32_t> event = last_delete();
        event && outcome_.replaced[*event].kind == RowSource::Kind::kStored) {
      const RowPlace& row = stored_.newest(outcome_.replaced[*event].number);
      facts.deleted_row = {std::string(feed_.order(*event)), changes_.snapshot()->snapshot_id,
                           FeedMemory::file_mark(stored_.path(row)), row.position};
    }
    return memory.save();
  }

  const UpsertRequest& request_;
  const ChangeFeed& feed_;
  ChangeSet changes_;
  StoredRows stored_;
  int32_t begin_;
  int32_t end_;
  std::optional<FeedMemory> memory_;
  /// As they were before this step.
  FeedMemory::Facts facts_;
  std::vector<LastChange> remembered_;
  Outcome outcome_;
  /// For each key, whether its stored rows go and its new one, if any, is written.
  std::vector<bool> is_written_;
};

void check_upsert_options(const TableState& table, const UpsertOptions& upsert,
                          const UpsertClauses& clauses) {
  if (upsert.remember_ms < 0) throw InvalidInputError("an upsert cannot remember for a negative time");
  if (!upsert.equality_deletes) return;
  if (table.metadata->format_version < 2)
    throw InvalidInputError(
        formatted("{} is of format version 1, which has no equality deletes", table.name));
  if (!clauses.updates || !clauses.inserts)
    throw InvalidInputError("an upsert by equality deletes must both update and insert");
}

WriteResult stage_upsert(const UpsertRequest& request, const WriteOptions& options) {
  const auto count = static_cast<int32_t>(request.feed.events().size());
  std::optional<UpsertStep> step(std::in_place, request, options, 0, count);
  const std::optional<int32_t> withheld = step->delete_to_withhold();
  if (!withheld) return step->stage();

  // Only the last snapshot may say that the input has been loaded.
  WriteOptions unfinished = options;
  unfinished.idempotency_key.clear();
  unfinished.progress = nullptr;
  WriteResult result = step.emplace(request, unfinished, 0, count, *withheld).stage();
  const WriteResult last = step.emplace(request, options, *withheld, *withheld + 1).stage();
  for (int64_t WriteResult::* count :
       {&WriteResult::rows_deleted, &WriteResult::files_added, &WriteResult::files_removed})
    result.*count += last.*count;
  return result;
}

}  // namespace

WriteResult upsert(table::Transaction& transaction, arrow::RecordBatchReader& rows,
                   const UpsertOptions& upsert_options, const WriteOptions& options,
                   const UpsertClauses& clauses, const EventSource* source) {
  const CancelScope scope(options.cancelled);
  if (already_applied(transaction, options)) return {.already_applied = true};
  const TableState table = transaction.state();
  check_upsert_options(table, upsert_options, clauses);
  ChangeFeed feed(table.metadata->schema(), rows, upsert_options, options, source);
  UpsertRequest request{transaction, feed, upsert_options, clauses};
  WriteResult result;
  transaction.all_or_nothing([&] {
    if (upsert_options.equality_deletes)
      request.delete_spec = spec_for_equality_deletes(transaction, feed.key_ids(), options);
    result = stage_upsert(request, options);
  });
  return result;
}

}  // namespace bergy::rows
