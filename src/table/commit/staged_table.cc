#include "table/commit/staged_table.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "table/commit/conflicts/history.h"
#include "table/commit/conflicts/read_check.h"
#include "table/encryption/table_keys.h"

namespace bergy::table {

StagedTable::StagedTable(std::shared_ptr<Catalog> catalog, Identifier name, TableState base)
    : catalog_(std::move(catalog)),
      name_(std::move(name)),
      base_(std::move(base)),
      state_(base_),
      handle_reads_(std::exchange(base_.reads, nullptr)),
      reads_before_(handle_reads_ ? handle_reads_->count() : 0) {
  state_.reads = reads_;
}

bool StagedTable::has_changes() const {
  return std::ranges::any_of(steps_, [](const auto& step) { return !step->updates.empty(); });
}

std::string StagedTable::subject() const {
  return steps_.size() == 1 ? steps_.front()->operation->description() : "the transaction";
}

std::string StagedTable::description() const { return formatted("{} to {}", subject(), base_.name); }

void StagedTable::rely_on(Read read) {
  reads_->add(std::move(read));
  relies_on_reads_ = true;
}

std::vector<Read> StagedTable::reads() const {
  std::vector<Read> all = reads_->since(0);
  // Other threads may be reading through the handle, which says nothing about a lone change.
  if (handle_reads_ && !is_alone_)
    std::ranges::move(handle_reads_->since(reads_before_), std::back_inserter(all));
  return all;
}

bool StagedTable::may_write_back() const {
  if (!handle_reads_ || !handle_reads_->was_read()) return false;
  if (handle_reads_->is_outdated() && reads_->count() == 0) {
    throw ConflictError(formatted(
        "cannot overwrite {}: another writer has changed its rows since they were scanned. Scan it again, or "
        "call refresh() to replace that writer's rows too. The table is unchanged.",
        base_.name));
  }
  return true;
}

void StagedTable::require_open() const {
  if (!open_)
    throw InvalidInputError(formatted("the transaction on {} is over; begin a new one", base_.name));
}

void StagedTable::stage(std::unique_ptr<Operation> operation, std::span<const std::string> given_files) {
  all_or_nothing([&] {
    Step& step = *steps_.emplace_back(std::make_unique<Step>());
    step.operation = std::move(operation);
    for (const std::string& location : given_files) step.files.own(location);
    require_open();
    apply(step);
  });
}

void StagedTable::all_or_nothing(const std::function<void()>& steps) {
  const size_t count = steps_.size();
  TableState before = state_;
  try {
    steps();
  } catch (...) {
    drop_steps(count, false);
    state_ = std::move(before);
    throw;
  }
}

void StagedTable::apply(Step& step) {
  step.files.begin_attempt();
  step.updates =
      step.operation->apply({.table = state_, .committed = base_.metadata.get(), .files = step.files});
  if (step.updates.empty()) return;
  if (state_.metadata) remove_unused_keys(*state_.metadata, step.updates);
  const bool was_encrypted = state_.metadata && state_.metadata->is_encrypted();
  state_.metadata = std::make_shared<TableMetadata>(apply_updates(state_.metadata.get(), step.updates));
  state_.metadata_location.clear();
  const MetadataUpdates first_key = was_encrypted ? MetadataUpdates() : first_key_updates(state_);
  if (first_key.empty()) return;
  state_.metadata = std::make_shared<TableMetadata>(apply_updates(state_.metadata.get(), first_key));
  step.updates.insert(step.updates.end(), first_key.begin(), first_key.end());
}

void StagedTable::recheck(const std::string& what, const std::function<void()>& check) {
  const auto conflict = [&](const Error& error) {
    // What was read through the handle may have gone into the change, and would not be read again.
    may_run_again_ = !follows_reads() || steps_.empty();
    return ConflictError(
        formatted("cannot commit {} to {}: {}. The table is unchanged; running again may work.", what,
                  base_.name, error.what()));
  };
  try {
    check();
  } catch (const ConflictError& error) {
    throw conflict(error);
  } catch (const InvalidInputError& error) {
    throw conflict(error);
  } catch (const NotFoundError& error) {
    throw conflict(error);
  } catch (const AlreadyExistsError& error) {
    throw conflict(error);
  }
}

void StagedTable::catch_up() {
  if (is_new()) {
    if (catalog_->table_exists(name_))
      throw AlreadyExistsError(formatted("table {} already exists", base_.name));
    return;
  }
  std::optional<TableState> current = catalog_->find_table(name_, &base_);
  if (!current) {
    throw NotFoundError(formatted("cannot commit {}: the table was dropped or renamed", description()));
  }
  const std::string& uuid = base_.metadata->table_uuid;
  // As if the table had been staged, and that writer had created it first.
  if (withdraw_table_ && (!current->metadata->snapshots.empty() || current->metadata->table_uuid != uuid))
    throw AlreadyExistsError(
        formatted("table {} already exists: another writer has filled it first", base_.name));
  if (!uuid.empty() && current->metadata->table_uuid != uuid) {
    throw ConflictError(formatted("cannot commit {}: the name now belongs to another table (UUID {}, not {})",
                                  description(), current->metadata->table_uuid, uuid));
  }
  if (current->metadata_location == base_.metadata_location) return;
  if (current->metadata->is_encrypted() && !base_.metadata->is_encrypted()) {
    // A step keeps the files that it has written from one attempt to the next.
    throw ConflictError(
        formatted("cannot commit {}: another writer has made the table encrypted. The table is unchanged; "
                  "running again may work.",
                  description()));
  }
  const bool had_changes = has_changes();
  const TableState before = std::exchange(base_, std::move(*current));
  state_ = base_;
  state_.reads = reads_;
  if (handle_reads_ && has_other_rows(*before.metadata, *base_.metadata)) handle_reads_->overtake();
  for (const auto& step : steps_) recheck(step->operation->description(), [&] { apply(*step); });
  if (had_changes && !has_changes()) return;  // Another run of the same job has done the work.
  for (const Read& read : reads())
    recheck(subject(), [&] { require_same_rows(read, *before.metadata, base_); });
}

void StagedTable::require_files() {
  std::vector<std::string> locations;
  for (const auto& step : steps_) step->files.list_needed(locations);
  try {
    parallel_for_files(state_.metadata->location, locations.size(), [&](size_t i) {
      if (!state_.io->exists(locations[i]))
        throw ConflictError(formatted("its new file {} was deleted meanwhile", locations[i]));
    });
  } catch (const ConflictError& missing) {
    catch_up();  // If the table was dropped, that is the better message.
    recheck(subject(), [&] { throw missing; });
  }
}

void StagedTable::sync() {
  std::vector<std::string> locations;
  for (const auto& step : steps_) step->files.take_unsynced(locations);
  if (locations.empty()) return;
  try {
    // The folders above a new table may be new too.
    state_.io->sync(locations, is_new() ? "" : state_.metadata->location);
  } catch (const NotFoundError&) {
    require_files();  // Says why a file is gone.
    throw;
  }
}

TableCommit StagedTable::to_commit() const {
  TableCommit commit = {.name = name_, .io = state_.io};
  if (!is_new()) commit.base = base_;
  for (const auto& step : steps_) {
    commit.updates.insert(commit.updates.end(), step->updates.begin(), step->updates.end());
  }
  commit.requirements = requirements_for(base_.metadata.get(), commit.updates);
  if (is_new()) return commit;
  // A REST catalog checks no more than these, and the updates imply only the refs that they move.
  for (const Read& read : reads()) {
    const Snapshot* head = base_.metadata->snapshot_of_ref(read.ref);
    const Requirement unmoved{Requirement::Kind::kRefSnapshotId, read.ref,
                              head != nullptr ? std::optional(head->snapshot_id) : std::nullopt};
    if (!read.ref.empty() && std::ranges::count(commit.requirements, unmoved) == 0)
      commit.requirements.push_back(unmoved);
  }
  return commit;
}

bool StagedTable::has_landed_in(const TableState& current) const {
  if (is_new()) return current.metadata->table_uuid == state_.metadata->table_uuid;
  return std::ranges::any_of(steps_, [&](const auto& step) {
    return std::ranges::any_of(step->updates, [&](const MetadataUpdate& change) {
      const auto* added = std::get_if<update::AddSnapshot>(&change);
      return added != nullptr && current.metadata->find_snapshot(added->snapshot->snapshot_id) != nullptr;
    });
  });
}

bool StagedTable::leaves_proof() const { return has_landed_in(state_); }

void StagedTable::finish(TableState committed) noexcept {
  state_ = std::move(committed);
  drop_steps(0, true);
  withdraw_table_ = nullptr;
  open_ = false;
}

void StagedTable::abort() noexcept {
  if (!open_) return;
  drop_steps(0, false);
  try {
    if (withdraw_table_) withdraw_table_();
  } catch (...) {  // NOLINT(bugprone-empty-catch): even its warning failed.
  }
  abandon();
}

void StagedTable::abandon() noexcept {
  steps_.clear();
  withdraw_table_ = nullptr;
  if (!is_new()) state_ = base_;
  open_ = false;
}

void StagedTable::drop_steps(size_t first, bool committed) noexcept {
  std::vector<std::string> garbage;
  while (steps_.size() > first) {
    steps_.back()->files.collect_garbage(committed, garbage);
    steps_.pop_back();
  }
  std::erase_if(garbage, [&](const std::string& location) { return spares(location); });
  if (!garbage.empty()) remove_files(state_, garbage);
}

}  // namespace bergy::table
