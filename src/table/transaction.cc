#include "table/transaction.h"

#include "table/commit/commit_loop.h"
#include "table/commit/snapshots/snapshot_producer.h"
#include "table/commit/staged_table.h"
#include "table/encryption/table_keys.h"
#include "table/evolve/catalog_rules.h"
#include "table/evolve/definition.h"

namespace bergy::table {
namespace {

class MetadataEdit final : public Operation {
 public:
  MetadataEdit(std::string description, std::function<MetadataUpdates(const TableState&)> edit)
      : description_(std::move(description)), edit_(std::move(edit)) {}

  std::string description() const override { return description_; }
  MetadataUpdates apply(const Attempt& attempt) override { return edit_(attempt.table); }

 private:
  std::string description_;
  std::function<MetadataUpdates(const TableState&)> edit_;
};

}  // namespace

Transaction::Transaction(std::shared_ptr<Catalog> catalog, Identifier name, TableState base)
    : staged_(std::make_unique<StagedTable>(std::move(catalog), std::move(name), std::move(base))) {}

Transaction::~Transaction() = default;

std::unique_ptr<Transaction> Transaction::begin(const std::shared_ptr<Catalog>& catalog,
                                                const Identifier& name) {
  return std::make_unique<Transaction>(catalog, name, catalog->load_table(name));
}

TableState Transaction::create_empty(const std::shared_ptr<Catalog>& catalog, const Identifier& name,
                                     const TableDefinition& definition) {
  if (catalog->route(name).catalog.traits().is_remote) {
    const NewTable table(*catalog, name, definition);
    // Only a commit can bring an encrypted table's first key.
    if (!table.draft.is_encrypted()) {
      if (auto created = catalog->create_at_once(name, definition.location, table.draft)) return *created;
    }
  }
  const std::unique_ptr<Transaction> transaction = create(catalog, name, definition);
  transaction->commit();
  return transaction->state();
}

std::unique_ptr<Transaction> Transaction::create(const std::shared_ptr<Catalog>& catalog,
                                                 const Identifier& name, const TableDefinition& definition) {
  const auto [creation, draft] = NewTable(*catalog, name, definition);
  Placement placement = catalog->place(name, definition.location, &draft);
  if (placement.created) {
    placement.created->name = name.to_string();
    auto transaction = std::make_unique<Transaction>(catalog, name, std::move(*placement.created));
    transaction->staged_->hold_new_table(std::move(placement.withdraw));
    if (draft.is_encrypted()) transaction->edit("CREATE TABLE", first_key_updates);
    return transaction;
  }
  auto transaction =
      std::make_unique<Transaction>(catalog, name, TableState{.name = name.to_string(), .io = placement.io});
  transaction->edit("CREATE TABLE",
                    [updates = placed(creation, placement)](const TableState&) { return updates; });
  return transaction;
}

std::unique_ptr<Transaction> Transaction::replace(const std::shared_ptr<Catalog>& catalog,
                                                  const Identifier& name, const TableDefinition& definition) {
  std::optional<TableState> base = catalog->find_table(name, nullptr);
  if (!base) return create(catalog, name, definition);
  auto transaction = std::make_unique<Transaction>(catalog, name, std::move(*base));
  stage_replacement(*transaction, definition);
  return transaction;
}

const Identifier& Transaction::name() const { return staged_->name(); }
const std::shared_ptr<Catalog>& Transaction::catalog() const { return staged_->catalog(); }
const TableState& Transaction::state() const { return staged_->state(); }
bool Transaction::has_changes() const { return staged_->has_changes(); }

std::shared_ptr<const Snapshot> Transaction::apply(SnapshotChange change) {
  std::vector<std::string> given_files;
  if (change.owns_added_files) {
    for (const DataFile& file : change.added_files) given_files.push_back(file.path);
  }
  const size_t snapshots_before = state().metadata->snapshots.size();
  staged_->stage(std::make_unique<SnapshotProducer>(std::move(change)), given_files);
  const auto& snapshots = state().metadata->snapshots;
  return snapshots.size() > snapshots_before ? std::make_shared<const Snapshot>(*snapshots.back()) : nullptr;
}

void Transaction::edit(std::string description,
                       std::function<MetadataUpdates(const TableState& table)> edit) {
  stage(std::make_unique<MetadataEdit>(std::move(description), std::move(edit)));
}

void Transaction::stage(std::unique_ptr<Operation> operation) { staged_->stage(std::move(operation)); }

void Transaction::all_or_nothing(const std::function<void()>& steps) { staged_->all_or_nothing(steps); }

void Transaction::rely_on(Read read) { staged_->rely_on(std::move(read)); }
bool Transaction::follows_reads() const { return staged_->follows_reads(); }
bool Transaction::may_write_back() const { return staged_->may_write_back(); }
void Transaction::stand_alone() { staged_->stand_alone(); }
void Transaction::spare(const std::string& location) { staged_->spare(location); }
bool Transaction::spares(const std::string& location) const { return staged_->spares(location); }
bool Transaction::is_alone() const { return staged_->is_alone(); }
bool Transaction::has_steps() const { return staged_->has_steps(); }
bool Transaction::may_run_again() const { return staged_->may_run_again(); }

void Transaction::commit() { run_commit_loop({staged_.get()}); }

void Transaction::commit_all(std::span<Transaction* const> transactions) {
  std::vector<StagedTable*> tables;
  for (Transaction* transaction : transactions) tables.push_back(transaction->staged_.get());
  run_commit_loop(tables);
}

void Transaction::abort() noexcept { staged_->abort(); }

}  // namespace bergy::table
