// Stages settings in the public Transaction, commits it, and moves its table's handle on.
#include "bergy/transaction.h"

#include <algorithm>

#include "api/access.h"
#include "api/handles.h"
#include "base/formatted.h"
#include "bergy/engine/carried_reads.h"
#include "bergy/engine/staging.h"
#include "bergy/engine/table_folders.h"
#include "table/commit/conflicts/read_check.h"
#include "table/evolve/definition.h"
#include "table/evolve/settings.h"
#include "table/evolve/statistics.h"
#include "table/locations.h"
#include "table/read_log.h"

namespace bergy {

void api::commit_together(const std::vector<Transaction*>& transactions) {
  std::vector<table::Transaction*> inner;
  inner.reserve(transactions.size());
  for (Transaction* transaction : transactions) inner.push_back(&internal(*transaction));
  const auto move_handles = [&] {
    for (const Transaction* transaction : transactions) {
      const auto& impl = Access::impl(*transaction);
      if (impl->table) Access::impl(*impl->table)->move_to(impl->transaction->state());
    }
  };
  try {
    table::Transaction::commit_all(inner);
  } catch (const ConflictError&) {
    // The state is now the other writer's, on which running again may work.
    move_handles();
    throw;
  }
  move_handles();
}

Table Transaction::table() const { return table_of(state_of(*this)); }

Transaction& Transaction::replace_sort_order(const std::vector<SortTerm>& terms) {
  table::replace_sort_order(api::internal(*this), terms);
  return *this;
}

Transaction& Transaction::set_properties(const Properties& properties) {
  table::set_properties(api::internal(*this), properties);
  return *this;
}

Transaction& Transaction::remove_properties(const std::vector<std::string>& keys) {
  table::remove_properties(api::internal(*this), keys);
  return *this;
}

Transaction& Transaction::upgrade_table_version(int format_version) {
  table::upgrade_format_version(api::internal(*this), format_version);
  return *this;
}

Table Transaction::commit() {
  api::commit_together({this});
  if (impl_->table) return *impl_->table;
  const table::Transaction& committed = *impl_->transaction;
  return api::Access::make<Table>(committed.catalog(), committed.name(), committed.state());
}

void Transaction::rollback() { api::internal(*this).abort(); }

const TableState& state_of(const Transaction& transaction) { return api::internal(transaction).state(); }

const Identifier& name_of(const Transaction& transaction) { return api::internal(transaction).name(); }

TransactionStatus status_of(const Transaction& transaction) {
  const table::Transaction& inner = api::internal(transaction);
  return {inner.has_changes(), inner.has_steps(), inner.follows_reads(), inner.may_run_again()};
}

void stand_alone(Transaction& transaction) { api::internal(transaction).stand_alone(); }

void require_at_commit(Transaction& transaction, std::function<void(const TableState& table)> check) {
  api::internal(transaction).edit("the transaction", [check = std::move(check)](const TableState& table) {
    check(table);
    return table::MetadataUpdates();
  });
}

bool was_read(const TableState& table) { return table.reads && table.reads->count() > 0; }

void carry_reads(const TableState& from, const TableState& to) {
  for (table::Read& read : from.reads->since(0)) to.reads->add(std::move(read));
}

void require_reads_hold(const TableState& earlier, const TableState& now) {
  if (earlier.metadata_location == now.metadata_location) return;
  if (earlier.metadata->table_uuid != now.metadata->table_uuid)
    throw ConflictError(formatted("the name {} now belongs to another table than was read", now.name));
  for (const table::Read& read : earlier.reads->since(0))
    table::require_same_rows(read, *earlier.metadata, now);
}

bool can_commit_together(const std::vector<Transaction*>& transactions) {
  if (transactions.size() < 2) return true;
  const auto owner_of = [](const Transaction* transaction) {
    const table::Transaction& inner = api::internal(*transaction);
    return &inner.catalog()->route(inner.name()).catalog;
  };
  const table::Catalog* first = owner_of(transactions.front());
  return first->commits_several_tables() && std::ranges::all_of(transactions, [&](const Transaction* other) {
           return owner_of(other) == first;
         });
}

void replace_definition(Transaction& transaction, const TableDefinition& definition) {
  table::stage_replacement(api::internal(transaction), definition);
}

void set_statistics(Transaction& transaction, const std::string& entry_json) {
  table::list_statistics(api::internal(transaction), entry_json);
}

void remove_statistics(Transaction& transaction, int64_t snapshot_id) {
  table::unlist_statistics(api::internal(transaction), snapshot_id);
}

std::string data_folder_of(const TableMetadata& metadata) { return table::data_folder(metadata); }

std::string metadata_folder_of(const TableMetadata& metadata) { return table::metadata_folder(metadata); }

}  // namespace bergy
