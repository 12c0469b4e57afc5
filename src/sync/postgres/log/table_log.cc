#include "sync/postgres/log/table_log.h"

#include "sync/postgres/tables/alteration.h"
#include "sync/postgres/tables/table_history.h"

namespace bergy::syncing::postgres {
namespace {

constexpr int64_t kLoggedChunkBytes = int64_t{4} << 20;
/// An upsert keeps some bytes of each row in memory, so it gets one row for every so many of a batch's.
constexpr int64_t kBatchBytesPerUpsertedRow = 60;
/// A subtransaction's number is a little above its transaction's.
constexpr uint32_t kSubtransactionReach = 1 << 16;
constexpr size_t kMostDeletedKeys = 1'000'000;
constexpr const char* kAmbiguousColumns = "its columns changed in a way that the log does not show";

bool is_unchanged(const Datum& datum) { return datum.kind == Datum::Kind::kUnchanged; }

struct Step {
  TableChange::Kind kind;
  std::vector<RowChunk> chunks;
};

void add_upserts(std::vector<Step>& steps, std::vector<RowChunk> chunks, int64_t most_rows) {
  int64_t rows = most_rows;
  for (RowChunk& chunk : chunks) {
    if (rows >= most_rows) {
      steps.push_back({TableChange::Kind::kUpsert});
      rows = 0;
    }
    rows += chunk.row_count();
    steps.back().chunks.push_back(std::move(chunk));
  }
}

}  // namespace

TableLog::TableLog(FollowedTable& table, PrintValues print, int64_t batch_bytes)
    : table_(table), print_(std::move(print)), batch_bytes_(batch_bytes), position_(*table.position) {}

void TableLog::follow_catalog(Lsn read_at) {
  const SourceTable& now = table_.source;
  if (const std::optional<std::string> change = unlogged_change(position_.table, now))
    throw CopyNeeded(*change);
  if (position_.table.columns != now.columns) {
    if (plan_alteration(table_.target, *table_.stored, &table_.position->table, now).has_foreign_values)
      throw CopyNeeded(formatted("the columns of {} were changed by others", table_.target.to_string()));
    seal();
    builder_ = nullptr;
  }
  adopt_columns(position_, now, read_at);
}

void TableLog::describe(Relation relation) {
  // The server repeats it for each partition, and after each VACUUM.
  if (relation == relation_) return;
  seal();
  builder_ = nullptr;
  relation_ = std::move(relation);
}

bool TableLog::needs_catalog() const {
  return !builder_ && relation_ && !describes(*relation_, position_.table);
}

void TableLog::bind() {
  if (builder_) return;
  if (!relation_) throw MalformedError("PostgreSQL sent a row before the description of its table");
  const std::optional<std::vector<int>> numbers = column_numbers(*relation_, position_);
  if (!numbers) throw CopyNeeded(kAmbiguousColumns);
  bindings_.emplace_back(*relation_, *numbers);
  layout_ = {};
  for (size_t attribute = 0; attribute < numbers->size(); ++attribute) {
    const Column* column = position_.table.find_column((*numbers)[attribute]);
    if (column == nullptr) continue;
    if (position_.table.is_in_key(column->number)) layout_.key.push_back(layout_.columns.size());
    layout_.columns.push_back(*column);
    layout_.attributes.push_back(attribute);
  }
  key_row_.assign(layout_.columns.size(), {});
  builder_ = std::make_unique<RowBuilder>(layout_.columns);
}

void TableLog::pick_columns(std::vector<Datum>& row) const {
  if (row.empty()) return;
  if (row.size() != relation_->attributes.size())
    throw MalformedError("PostgreSQL sent a row with other columns than it had described");
  if (row.size() == layout_.attributes.size()) return;
  for (size_t index = 0; index < layout_.attributes.size(); ++index)
    row[index] = row[layout_.attributes[index]];
  row.resize(layout_.attributes.size());
}

void TableLog::note_partition(const Relation& partition, uint32_t xid) {
  partitions_.emplace(partition.oid, xid);
  if (partition.has_full_identity) return;
  // The partition's identity decides what is logged of an old row. Only its columns' names are the table's.
  bind();
  std::set<std::string> key;
  for (const size_t index : layout_.key) key.insert(relation_->attributes[layout_.attributes[index]].name);
  std::set<std::string> identity;
  for (const Relation::Attribute& attribute : partition.attributes) {
    if (attribute.is_identity) identity.insert(attribute.name);
  }
  if (identity != key) throw CopyNeeded("a partition was written while its replica identity was not the key");
}

void TableLog::apply(RowChange& change, Lsn commit) {
  bind();
  std::vector<Datum>& row = change.new_row;
  std::vector<Datum>& old_row = change.old_row;
  pick_columns(row);
  pick_columns(old_row);
  // An old row has the large values of the key, or with REPLICA IDENTITY FULL all of them.
  for (size_t index = 0; index < std::min(row.size(), old_row.size()); ++index) {
    if (is_unchanged(row[index]) && old_row[index].has_value()) row[index] = old_row[index];
  }
  if (commit < position_.resumed_at) return track_deleted_key(change);
  remove_deleted_keys();

  is_touched_ = true;
  if (change.kind == MessageKind::kInsert) {
    store(row, Operation::kStore, {}, commit);
  } else if (layout_.key.empty()) {
    throw CopyNeeded("it has no key, and a row was updated or deleted");
  } else if (change.kind == MessageKind::kDelete) {
    remove(old_row);
  } else {
    has_only_inserts_ = false;
    const auto differs = [&](size_t index) { return row[index].bytes != old_row[index].bytes; };
    const bool has_moved = !old_row.empty() && std::ranges::any_of(layout_.key, differs) && remove(old_row);
    store(row, has_moved ? Operation::kStoreMoved : Operation::kStore, old_row.empty() ? row : old_row,
          commit);
  }
  if (builder_->bytes() >= std::min(kLoggedChunkBytes, batch_bytes_)) seal();
}

void TableLog::store(std::span<const Datum> row, Operation operation, std::span<const Datum> old_row,
                     Lsn commit) {
  const auto hash = [&](std::span<const Datum> of) {
    return hash_of_key(position_.table, layout_.columns, of);
  };
  if (std::optional<std::string> cause = builder_->append(row, operation)) {
    try {
      rejected_.push_back(
          {table_.target, lsn_text(commit), std::move(*cause), record_text(layout_.columns, row, print_)});
    } catch (const ServerError&) {
      throw CopyNeeded("the type of a column was altered");
    }
    position_.note_rejected(hash(row));
    // What the row was before would be wrong now.
    if (!old_row.empty()) remove(row);
    return;
  }
  if (std::ranges::none_of(row, is_unchanged)) return;
  const bool lacks_key =
      std::ranges::any_of(layout_.key, [&](size_t index) { return is_unchanged(row[index]); });
  if (old_row.empty() || lacks_key || position_.may_have_rejected(hash(old_row)))
    throw CopyNeeded("an update left out a large value that the table does not have");
}

bool TableLog::remove(std::span<const Datum> row) {
  has_only_inserts_ = false;
  for (const size_t index : layout_.key) {
    if (!row[index].has_value()) throw CopyNeeded("a change came without its row's key");
    key_row_[index] = row[index];
  }
  return !builder_->append(key_row_, Operation::kDelete);
}

std::string TableLog::key_bytes(std::span<const Datum> row) const {
  std::string bytes;
  for (const size_t index : layout_.key) {
    bytes += static_cast<char>(row[index].kind);
    append_number(bytes, static_cast<uint32_t>(row[index].bytes.size()));
    bytes += row[index].bytes;
  }
  return bytes;
}

void TableLog::track_deleted_key(const RowChange& change) {
  if (!change.old_row.empty()) deleted_keys_.insert(key_bytes(change.old_row));
  if (!change.new_row.empty()) deleted_keys_.erase(key_bytes(change.new_row));
  if (deleted_keys_.size() > kMostDeletedKeys)
    throw CopyNeeded("too many rows were deleted while it was copied");
}

void TableLog::remove_deleted_keys() {
  if (position_.resumed_at == 0) return;
  position_.lsn = std::exchange(position_.resumed_at, 0);
  is_touched_ = true;
  for (const std::string& key : std::exchange(deleted_keys_, {})) {
    bind();
    WireReader reader(key);
    for (const size_t index : layout_.key)
      key_row_[index] = {reader.number<Datum::Kind>(), reader.bytes(reader.number<uint32_t>())};
    remove(key_row_);
  }
}

void TableLog::truncate(Lsn commit) {
  if (commit < position_.resumed_at) throw CopyNeeded("it was truncated while it was copied");
  remove_deleted_keys();
  seal();
  chunks_.clear();
  position_.rejected_keys.clear();
  is_touched_ = is_truncated_ = has_only_inserts_ = true;
}

void TableLog::seal() {
  if (!builder_ || builder_->is_empty()) return;
  unknown_labels_.merge(builder_->take_unknown_labels());
  try {
    if (RowChunk chunk = builder_->finish(print_); chunk.row_count() > 0) chunks_.push_back(std::move(chunk));
  } catch (const ServerError&) {
    throw CopyNeeded("the type of a column was altered");
  }
}

void TableLog::spill() {
  seal();
  for (RowChunk& chunk : chunks_) chunk.spill();
}

void TableLog::check_against_catalog() const {
  const SourceTable& now = position_.table;
  for (auto [relation, numbers] : bindings_) {
    std::ranges::replace_if(numbers, [&](int number) { return now.find_column(number) == nullptr; }, 0);
    if (column_numbers(relation, position_) != numbers) throw CopyNeeded(kAmbiguousColumns);
  }
  // These two find what came and went between two readings of the catalog.
  for (const auto& [number, label] : unknown_labels_) {
    const Column* column = now.find_column(number);
    if (column != nullptr && !std::ranges::binary_search(column->type.labels, label))
      throw CopyNeeded(formatted("the column '{}' has a type that was altered", column->name));
  }
  for (const auto& [oid, xid] : partitions_) {
    const Partition* partition = now.find_partition(oid);
    if (partition == nullptr) throw CopyNeeded("a partition was detached or dropped");
    // A TRUNCATE in the transaction that created it leaves no trace at all.
    if (partition->attached_by - xid < kSubtransactionReach)
      throw CopyNeeded("a partition was created together with rows");
  }
}

void TableLog::finish(Lsn end, const std::optional<Witness>& last, const std::set<int64_t>& awaited) {
  if (end >= position_.resumed_at) remove_deleted_keys();
  seal();
  check_against_catalog();
  builder_ = nullptr;
  bindings_.clear();
  unknown_labels_.clear();
  partitions_.clear();
  if (position_.resumed_at != 0) return;
  if (position_.recent && end >= position_.recent->until) position_.recent.reset();
  if (!last) return;
  position_.pass(*last);
  std::erase_if(position_.witnesses, [&](const Witness& witness) { return !awaited.contains(witness.tag); });
  if (position_.witnesses.empty()) position_.witnesses = {*last};
}

std::vector<TableChange> TableLog::hand_on(bool is_hidden, std::vector<RejectedRecord>& rejected) {
  const TablePosition& before = *table_.position;
  const bool is_altered =
      before.table.columns != position_.table.columns &&
      plan_alteration(table_.target, *table_.stored, &before.table, position_.table).apply;
  if (!is_touched_ && !is_altered && (is_hidden || !before.is_hidden)) {
    table_.position = position_;
    return {};
  }

  std::vector<Step> steps;
  if (is_truncated_) steps.push_back({TableChange::Kind::kReplace});
  if (!has_only_inserts_)
    add_upserts(steps, std::exchange(chunks_, {}), batch_bytes_ / kBatchBytesPerUpsertedRow);
  if (steps.empty()) steps.push_back({TableChange::Kind::kAppend});
  if (has_only_inserts_) steps.back().chunks = std::exchange(chunks_, {});

  position_.is_hidden = is_hidden;
  std::vector<TableChange> changes;
  for (Step& step : steps) {
    TablePosition next = position_;
    if (&step != &steps.back()) next.is_hidden = next.is_torn = true;
    give_rows(changes.emplace_back(table_.move_to(std::move(next))), step.kind, position_.table,
              std::move(step.chunks));
  }
  std::ranges::move(std::exchange(rejected_, {}), std::back_inserter(rejected));
  is_touched_ = is_truncated_ = false;
  has_only_inserts_ = true;
  return changes;
}

}  // namespace bergy::syncing::postgres
