#include "table/commit/staged_table.h"

#include <algorithm>
#include <format>

namespace bergy::table {

StagedTable::StagedTable(std::shared_ptr<Catalog> catalog, Identifier name, TableState base)
    : catalog_(std::move(catalog)), name_(std::move(name)), base_(std::move(base)), state_(base_) {}

bool StagedTable::has_changes() const {
  return std::ranges::any_of(steps_, [](const auto& step) { return !step->updates.empty(); });
}

std::string StagedTable::description() const {
  return std::format("{} to {}",
                     steps_.size() == 1 ? steps_.front()->operation->description() : "the transaction",
                     base_.name);
}

void StagedTable::require_open() const {
  if (!open_)
    throw InvalidInputError(std::format("the transaction on {} is over; begin a new one", base_.name));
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
  state_.metadata =
      std::make_shared<format::TableMetadata>(apply_updates(state_.metadata.get(), step.updates));
  state_.metadata_location.clear();
}

void StagedTable::apply_again(Step& step) {
  const auto conflict = [&](const Error& error) {
    return ConflictError(
        std::format("cannot commit {} to {}: {}. The table is unchanged; running again may work.",
                    step.operation->description(), base_.name, error.what()));
  };
  try {
    apply(step);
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
      throw AlreadyExistsError(std::format("table {} already exists", base_.name));
    return;
  }
  std::optional<TableState> current = catalog_->find_table(name_, &base_);
  if (!current) {
    throw NotFoundError(std::format("cannot commit {}: the table was dropped or renamed", description()));
  }
  const std::string& uuid = base_.metadata->table_uuid;
  if (!uuid.empty() && current->metadata->table_uuid != uuid) {
    throw ConflictError(
        std::format("cannot commit {}: the name now belongs to another table (UUID {}, not {})",
                    description(), current->metadata->table_uuid, uuid));
  }
  if (current->metadata_location == base_.metadata_location) return;
  base_ = std::move(*current);
  state_ = base_;
  for (const auto& step : steps_) apply_again(*step);
}

void StagedTable::sync() {
  std::vector<std::string> locations;
  for (const auto& step : steps_) step->files.take_unsynced(locations);
  // The folders above a new table may be new too.
  if (!locations.empty()) state_.io->sync(locations, is_new() ? "" : state_.metadata->location);
}

TableCommit StagedTable::to_commit() const {
  TableCommit commit = {.name = name_, .io = state_.io};
  if (!is_new()) commit.base = base_;
  for (const auto& step : steps_) {
    commit.updates.insert(commit.updates.end(), step->updates.begin(), step->updates.end());
  }
  commit.requirements = requirements_for(base_.metadata.get(), commit.updates);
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
  open_ = false;
}

void StagedTable::abort() noexcept {
  if (!open_) return;
  drop_steps(0, false);
  abandon();
}

void StagedTable::abandon() noexcept {
  steps_.clear();
  if (!is_new()) state_ = base_;
  open_ = false;
}

void StagedTable::drop_steps(size_t first, bool committed) noexcept {
  std::vector<std::string> garbage;
  while (steps_.size() > first) {
    steps_.back()->files.collect_garbage(committed, garbage);
    steps_.pop_back();
  }
  if (!garbage.empty()) remove_files(state_, garbage);
}

}  // namespace bergy::table
