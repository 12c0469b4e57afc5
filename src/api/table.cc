// Keeps a public Table at its newest known version, and answers questions about its metadata.
#include "bergy/table.h"

#include <algorithm>

#include "api/access.h"
#include "api/handles.h"
#include "base/formatted.h"
#include "bergy/engine/catalogs.h"
#include "bergy/storage/stores.h"
#include "catalog/known_settings.h"
#include "catalog/static_table.h"
#include "table/commit/conflicts/history.h"

namespace bergy {
namespace {

bool is_older_version(const TableState& state, const TableMetadata& other) {
  const TableMetadata& metadata = *state.metadata;
  if (metadata.last_updated_ms != other.last_updated_ms)
    return metadata.last_updated_ms < other.last_updated_ms;
  // Commits share a time within a millisecond, and for as long as another writer's clock is ahead.
  return metadata.last_sequence_number < other.last_sequence_number ||
         std::ranges::any_of(
             other.metadata_log,
             [&](const MetadataLogEntry& entry) { return entry.metadata_file == state.metadata_location; });
}

}  // namespace

Table::Impl::Impl(std::shared_ptr<table::Catalog> in, Identifier named, TableState at)
    : catalog(std::move(in)), name(std::move(named)) {
  adopt(std::move(at));
}

/// Each version gets a log of its own. A handle without a catalog may be a view of a transaction, whose log
/// it keeps.
void Table::Impl::adopt(TableState state) {
  if (catalog != nullptr && state_.reads) {
    const bool is_same = state.metadata_location == state_.metadata_location;
    state.reads = is_same ? state_.reads : state_.reads->successor();
  } else if (catalog != nullptr) {
    state.reads = std::make_shared<table::ReadLog>();
  }
  state_ = std::move(state);
}

TableState Table::Impl::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void Table::Impl::move_to(const TableState& state) {
  const std::scoped_lock lock(mutex_);
  if (!is_older_version(state, *state_.metadata)) adopt(state);
}

void Table::Impl::refresh() {
  if (catalog == nullptr) return;
  const std::scoped_lock lock(mutex_);
  TableState current = catalog->load_table(name);
  const std::string& uuid = state_.metadata->table_uuid;
  if (!uuid.empty() && current.metadata->table_uuid != uuid) {
    throw NotFoundError(
        formatted("{} was dropped or renamed, and the name now belongs to another table", state_.name));
  }
  if (state_.reads && state_.reads->was_read() && table::has_other_rows(*state_.metadata, *current.metadata))
    state_.reads->overtake();
  adopt(std::move(current));
}

TableState state_of(const Table& table) { return api::Access::impl(table)->state(); }

Table table_of(TableState state) { return api::Access::make<Table>(nullptr, Identifier(), std::move(state)); }

Table load_static_table(const std::string& location, std::shared_ptr<FileIO> io, bool allow_moved_paths) {
  return table_of(
      catalog::load_static_table(location, allow_moved_paths, io ? std::move(io) : make_file_io({})));
}

Table load_static_table(const std::string& location, const StaticTableOptions& options) {
  catalog::warn_of_ignored_settings(options.properties);
  return load_static_table(location, make_file_io(options.properties), options.allow_moved_paths);
}

std::string Table::name() const { return impl_->state().name; }
std::string Table::uuid() const { return impl_->state().metadata->table_uuid; }
std::string Table::location() const { return impl_->state().metadata->location; }
std::string Table::metadata_location() const { return impl_->state().metadata_location; }
int Table::format_version() const { return impl_->state().metadata->format_version; }
Schema Table::schema() const { return impl_->state().metadata->schema(); }
PartitionSpec Table::spec() const { return impl_->state().metadata->spec(); }
SortOrder Table::sort_order() const { return impl_->state().metadata->sort_order(); }
Properties Table::properties() const { return impl_->state().metadata->properties; }

std::vector<Snapshot> Table::snapshots() const {
  const TableState state = impl_->state();
  std::vector<Snapshot> snapshots;
  snapshots.reserve(state.metadata->snapshots.size());
  for (const auto& snapshot : state.metadata->snapshots) snapshots.push_back(*snapshot);
  return snapshots;
}

std::optional<Snapshot> Table::current_snapshot() const {
  const TableState state = impl_->state();
  const Snapshot* current = state.metadata->current_snapshot();
  return current != nullptr ? std::optional(*current) : std::nullopt;
}

std::map<std::string, SnapshotRef> Table::refs() const {
  const TableState state = impl_->state();
  return {state.metadata->refs.begin(), state.metadata->refs.end()};
}

void Table::refresh() {
  impl_->refresh();
  // Only the caller's own refresh says that it knows of the newer commits.
  if (const auto reads = impl_->state().reads) reads->forget_earlier_versions();
}

Transaction Table::transaction() {
  if (impl_->catalog == nullptr) {
    throw UnsupportedError(formatted("{} was not opened through a catalog, so it can only be read", name()));
  }
  return api::Access::make<Transaction>(
      std::make_unique<table::Transaction>(impl_->catalog, impl_->name, impl_->state()), *this);
}

}  // namespace bergy
