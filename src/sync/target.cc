#include "sync/target.h"

#include <algorithm>
#include <set>

#include "base/formatted.h"
#include "base/properties.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/retention.h"
#include "bergy/engine/transactions.h"
#include "sync/beginning.h"
#include "sync/positions.h"
#include "sync/rejects.h"

namespace bergy::syncing {
namespace {

/// Every commit writes the list of snapshots, so the history is as long as some hundreds of commits take.
std::chrono::milliseconds history_for(std::chrono::milliseconds commit_every) {
  constexpr int kCommits = 360;
  return std::clamp<std::chrono::milliseconds>(kCommits * commit_every, std::chrono::minutes(10),
                                               std::chrono::days(5));
}

void set_where_absent(Transaction& transaction, Properties properties) {
  const Properties& present = state_of(transaction).metadata->properties;
  std::erase_if(properties, [&](const auto& property) { return present.contains(property.first); });
  if (!properties.empty()) transaction.set_properties(properties);
}

void create_namespace_if_missing(Catalog& catalog, const Namespace& name) {
  try {
    if (unless_forbidden([&] { return !catalog.namespace_exists(name); })) catalog.create_namespace(name);
  } catch (const AlreadyExistsError&) {  // NOLINT(bugprone-empty-catch): another writer has made it.
  }
}

constexpr const char* kTableKeyProperty = "encryption.key-id";

/// Of the first table that is encrypted.
std::optional<std::string> key_of_their_tables(Catalog& catalog, std::span<const RejectedRecord> records) {
  std::set<Identifier> seen;
  for (const RejectedRecord& record : records) {
    if (!seen.insert(record.table).second) continue;
    const std::optional<Table> table = load_if_exists(catalog, record.table);
    if (auto id = table ? find_property(table->properties(), kTableKeyProperty) : std::nullopt) return id;
  }
  return std::nullopt;
}

}  // namespace

void prefer_merge_on_read(Transaction& transaction) {
  if (state_of(transaction).metadata->format_version > 1)
    set_where_absent(transaction, {{"write.merge.mode", "merge-on-read"}});
}

void Target::check_rejects_table() const {
  if (!options_.rejects) return;
  if (const std::optional<Table> table = load_if_exists(catalog_, *options_.rejects))
    require_table_of_rejects(*table);
}

std::optional<Table> Target::take_over(const Identifier& name) {
  if (name == options_.rejects) {
    throw InvalidInputError(
        formatted("`options.rejects` names {}, which is also a table to sync", name.to_string()));
  }
  std::optional<Table> table = load_if_exists(catalog_, name);
  if (!table) return std::nullopt;
  Transaction claim = table->transaction();
  fence_.guard(claim);
  if (status_of(claim).has_changes) table = claim.commit();
  fence_.hold(name);
  require_record_of_rows(*table, name, options_.name);
  return table;
}

Transaction Target::create(const Identifier& name, TableDefinition definition) {
  create_namespace_if_missing(catalog_, name.parent);
  definition.properties = overlaid(std::move(definition.properties), options_.properties);
  Transaction transaction = catalog_.create_table_transaction(name, definition);
  add_default_properties(transaction);
  return transaction;
}

void Target::add_default_properties(Transaction& transaction) const {
  constexpr int32_t kFewestSnapshots = 100;
  Properties defaults = default_retention(history_for(options_.commit_every), kFewestSnapshots);
  if (state_of(transaction).metadata->format_version > 1) {
    for (const char* mode : {"write.merge.mode", "write.update.mode", "write.delete.mode"})
      defaults[mode] = "merge-on-read";
  }
  set_where_absent(transaction, std::move(defaults));
}

Transaction Target::stage_rejects(const Identifier& name, std::span<const RejectedRecord> rejected,
                                  std::span<const RejectedRecord> accepted) {
  TableDefinition definition = rejects_definition();
  const std::optional<std::string> key_id = key_of_their_tables(catalog_, rejected);
  if (key_id) definition.properties[kTableKeyProperty] = *key_id;
  std::optional<Table> table = load_if_exists(catalog_, name);
  Transaction transaction = table ? table->transaction() : create(name, std::move(definition));
  if ((key_id || options_.properties.contains(kTableKeyProperty)) &&
      !state_of(transaction).metadata->is_encrypted()) {
    throw InvalidInputError(
        formatted("`options.rejects` names {}, which is plain, and the records are for an encrypted table; "
                  "name a new one",
                  name.to_string()));
  }
  if (!accepted.empty()) remove_rejects(transaction, accepted, options_.name);
  if (!rejected.empty()) add_rejects(transaction, rejected, options_);
  return transaction;
}

void Target::commit(std::vector<Transaction*> transactions, std::span<const RejectedRecord> rejected,
                    std::span<const RejectedRecord> accepted) {
  // Several syncs may share the table of rejects, so none of them takes it over.
  std::optional<Transaction> rejects;
  if (!rejected.empty() || (options_.rejects && !accepted.empty()))
    transactions.insert(transactions.begin(),
                        &rejects.emplace(stage_rejects(options_.rejects.value(), rejected, accepted)));
  const bool is_atomic = can_commit_together(transactions);
  if (is_atomic && !transactions.empty()) catalog_.commit_transactions(transactions);
  for (Transaction* transaction : transactions) {
    if (!is_atomic) transaction->commit();
    const Identifier& name = name_of(*transaction);
    if (name != options_.rejects) fence_.hold(name);
    changed_.insert(name);
  }
}

int64_t Target::keep_up(Pace pace) {
  int64_t steps = 0;
  if (pace == Pace::kAbreast) changed_.merge(upkeep_.owed_tables());
  for (const Identifier& name : std::exchange(changed_, {})) {
    if (!options_.no_upkeep) steps += upkeep_.run(catalog_, name, name != options_.rejects, pace);
  }
  release_memory_if_grown();
  return steps;
}

int64_t Target::finish_upkeep() {
  int64_t steps = 0;
  while (!upkeep_.owed_tables().empty()) steps += keep_up(Pace::kAbreast);
  return steps;
}

}  // namespace bergy::syncing
