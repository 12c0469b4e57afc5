#include "sync/batch_writer.h"

#include <algorithm>
#include <set>

#include "base/errors.h"
#include "base/formatted.h"
#include "base/unknown_value_error.h"
#include "bergy/engine/transactions.h"
#include "sync/beginning.h"
#include "sync/copying_source.h"
#include "sync/positions.h"
#include "sync/table_change.h"

namespace bergy::syncing {
namespace {

Setback position_moved(const Identifier& table) {
  return Setback(formatted("the position of {} is no longer the one that the sync left, as after a rollback",
                           table.to_string()));
}

}  // namespace

std::optional<SyncedTable> BatchWriter::find(const Identifier& name) {
  const std::optional<Table> table = target_.take_over(name);
  const std::optional<std::string> position =
      table ? stamped_position_of(state_of(*table), options_.name) : std::nullopt;
  if (positions_.try_emplace(name, position).first->second != position) throw position_moved(name);
  if (!table) return std::nullopt;
  return SyncedTable{table->schema(), without_stamp(position), state_of(*table).metadata->format_version};
}

BatchOutcome BatchWriter::write(const SourceBatch& batch) {
  BatchOutcome outcome{.rows_rejected = std::ssize(batch.rejected), .source_time_ms = batch.source_time_ms};
  check(batch);
  std::vector<Move> moves;
  for (const TableChange& change : batch.changes) {
    if (changes_nothing(change)) continue;
    moves.push_back({change, stamp_position(change.position), batch.source_time_ms});
    outcome.rows += change.row_count;
  }
  if (moves.empty() && batch.rejected.empty()) {
    look_at_next_table();
    return outcome;
  }
  commit(moves, batch);
  for (const Move& move : moves) positions_[move.change.table] = move.stamped_position;
  outcome.has_committed = true;
  return outcome;
}

void BatchWriter::check(const SourceBatch& batch) const {
  if (!batch.rejected.empty() && !options_.rejects) {
    const RejectedRecord& first = batch.rejected.front();
    throw InvalidInputError(
        formatted("the record at {} does not fit {}: {}. Nothing of its batch was committed; "
                  "`options.rejects` sets such records aside",
                  first.position, first.table.to_string(), first.cause));
  }
  std::set<Identifier> tables;
  for (const TableChange& change : batch.changes) {
    const auto refuse = [&](std::string_view fault) {
      throw InvalidInputError(formatted("the source's change of {} {}", change.table.to_string(), fault));
    };
    if (!positions_.contains(change.table)) refuse("came before it had asked for that table's position");
    if (!tables.insert(change.table).second) refuse("is not the only one in its batch");
    if (change.row_count > 0 && !change.rows && !change.write) refuse("counts rows, but gives none");
  }
}

bool BatchWriter::changes_nothing(const TableChange& change) const {
  if (change.rows || change.write || change.alter || change.kind == TableChange::Kind::kReplace ||
      without_stamp(positions_.at(change.table)) != change.position)
    return false;
  // It may still be what ends a first copy.
  return change.is_partial ||
         !target_.catalog().load_table(change.table).refs().contains(copy_branch(options_.name));
}

void BatchWriter::commit(const std::vector<Move>& moves, const SourceBatch& batch) {
  for (Reruns reruns;;) {
    try {
      std::vector<Transaction> staged;
      for (const Move& move : moves) {
        if (std::optional<Transaction> transaction = stage(move)) staged.push_back(std::move(*transaction));
      }
      std::vector<Transaction*> transactions;
      transactions.reserve(staged.size());
      for (Transaction& transaction : staged) transactions.push_back(&transaction);
      return target_.commit(std::move(transactions), batch.rejected, batch.accepted);
    } catch (const ConflictError&) {
      if (!reruns.wait()) throw;
    } catch (const CommitUnknownError&) {
      // The position tells whether it has landed. Should it land later still, it and its rerun both expect
      // the same earlier position, which only one of them can find.
      if (!reruns.wait()) throw;
    } catch (const AlreadyExistsError&) {
      if (!reruns.wait()) throw;
    } catch (const NotFoundError&) {
      // The table was dropped, or an expiry has deleted files of the version that the rows were matched with.
      if (!reruns.wait()) throw;
    }
  }
}

std::optional<Transaction> BatchWriter::stage(const Move& move) {
  const TableChange& change = move.change;
  const std::optional<std::string>& expected = positions_.at(change.table);
  std::optional<Table> table = load_if_exists(target_.catalog(), change.table);
  if (!table && (expected || !change.definition))
    throw Setback(formatted("{} has been dropped or renamed", change.table.to_string()));
  Transaction transaction = table ? table->transaction() : target_.create(change.table, *change.definition);
  target_.guard(transaction);
  const std::optional<std::string> stored = stamped_position_of(state_of(transaction), options_.name);
  if (stored == move.stamped_position) return std::nullopt;
  if (stored != expected) throw position_moved(change.table);
  if (!expected && !change.is_partial) note_beginning(transaction, options_.name);
  try {
    stage_change(transaction, change, options_.name,
                 {position_name(options_.name), expected, move.stamped_position}, move.source_time_ms);
  } catch (const UnknownValueError& error) {
    throw MissingRowError(formatted("cannot sync {}: {}", change.table.to_string(), error.what()),
                          change.table);
  } catch (const InvalidInputError&) {
    rethrow_with_context("cannot sync " + change.table.to_string());
  }
  return transaction;
}

void BatchWriter::look_at_next_table() {
  if (positions_.empty()) return;
  const auto next = positions_.upper_bound(last_looked_at_);
  last_looked_at_ = (next != positions_.end() ? next : positions_.begin())->first;
  find(last_looked_at_);
}

}  // namespace bergy::syncing
