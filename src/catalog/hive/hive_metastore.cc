// Stores the location of each table's metadata file in a Hive metastore.
#include <atomic>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "catalog/hive/hive_client.h"
#include "catalog/hive/hive_refusals.h"
#include "catalog/hive/hive_table.h"
#include "catalog/metastore/hive_description.h"
#include "catalog/metastore/metastores.h"
#include "catalog/metastore/uncertain.h"
#include "table/hive_tables.h"

namespace bergy::catalog {
namespace {

using Hive = hms::MetastoreClient;

const std::string& hive_database(const Namespace& name) { return database_name(name, "Hive"); }

CatalogEntry entry_of(const Namespace& parent, const hms::Table& table) {
  return hive_entry({parent, table.name}, {table.parameters.begin(), table.parameters.end()});
}

HiveDatabase described(const hms::Database& database) {
  return {database.description, database.location, {database.parameters.begin(), database.parameters.end()}};
}

void describe(hms::Database& database, const HiveDatabase& description) {
  database.__set_description(description.description);
  if (!description.location.empty()) database.__set_location(description.location);
  database.parameters = {description.parameters.begin(), description.parameters.end()};
}

/// Without this, Hive 3 and 4 refuse any request whose answer has an insert-only table. bergy reads no such
/// table's files, but must see that it is not Iceberg's.
hms::Capabilities client_capabilities() {
  hms::Capabilities capabilities;
  capabilities.values = {hms::Capability::INSERT_ONLY_TABLES};
  return capabilities;
}

/// Hive 4 marks the managed tables that it has made external, and still moves their files on a rename.
constexpr const char* kTranslatedToExternal = "TRANSLATED_TO_EXTERNAL";

bool is_external(const hms::Table& table) {
  const auto flag = table.parameters.find("EXTERNAL");
  return flag != table.parameters.end() && equals_ignoring_case(flag->second, "true");
}

class HiveMetastore final : public Metastore, public table::HiveTables {
 public:
  HiveMetastore(const std::string& uris, Properties properties)
      : client_(uris, properties),
        properties_(std::move(properties)),
        checks_pointer_(bool_property(properties_, "hive.check-old-pointer", true)) {}

  std::vector<Namespace> namespaces() override {
    std::vector<std::string> databases;
    client_.ask([&](Hive& hive) { hive.get_all_databases(databases); });
    std::vector<Namespace> names;
    for (const std::string& database : databases) names.emplace_back(std::vector{database});
    return names;
  }

  std::optional<Properties> find_namespace(const Namespace& name) override {
    hms::Database database;
    if (!ask_if_present(name, [&](Hive& hive) { hive.get_database(database, hive_database(name)); }))
      return std::nullopt;
    return described(database).to_properties();
  }

  void create_namespace(const Namespace& name, const Properties& properties) override {
    hms::Database database;
    database.name = hive_database(name);
    database.__set_owner(client_.user());
    database.__set_owner_type(1);  // A user, not a role or a group.
    HiveDatabase description = HiveDatabase::from_properties(properties);
    if (const auto warehouse = first_property(properties_, {"warehouse"});
        warehouse && description.location.empty())
      description.location = formatted("{}/{}.db", *warehouse, database.name);
    describe(database, description);
    change([&](Hive& hive) { hive.create_database(database); },
           [&] { return find_namespace(name).has_value(); });
  }

  void update_namespace(const Namespace& name, const Properties& updates,
                        const std::vector<std::string>& removals) override {
    client_.ask([&](Hive& hive) {
      hms::Database database;
      hive.get_database(database, hive_database(name));
      describe(database, described(database).changed(updates, removals));
      hive.alter_database(database.name, database);
    });
  }

  void drop_namespace(const Namespace& name) override {
    for (const CatalogEntry& entry : entries_in(name)) throw_not_empty(name, entry.name.to_string());
    change([&](Hive& hive) { hive.drop_database(hive_database(name), false, false); },
           [&] { return !find_namespace(name); });
  }

  std::optional<CatalogEntry> find(const Identifier& name) override {
    const std::optional<hms::Table> table = get(name);
    return table ? std::optional(entry_of(name.parent, *table)) : std::nullopt;
  }

  std::vector<CatalogEntry> entries_in(const Namespace& parent) override {
    constexpr size_t kTablesPerCall = 100;
    std::vector<std::string> names;
    ask_if_present(parent, [&](Hive& hive) { hive.get_all_tables(names, hive_database(parent)); });
    std::vector<CatalogEntry> entries;
    for (size_t done = 0; done < names.size(); done += kTablesPerCall) {
      hms::TablesRequest request;
      request.database = hive_database(parent);
      request.capabilities = client_capabilities();
      request.names.assign(names.begin() + done,
                           names.begin() + std::min(done + kTablesPerCall, names.size()));
      hms::TablesResult result;
      client_.ask([&](Hive& hive) { hive.get_table_objects_by_name_req(result, request); });
      for (const hms::Table& table : result.tables) entries.push_back(entry_of(parent, table));
    }
    return entries;
  }

  /// To list every namespace would take a request for each.
  std::vector<CatalogEntry> neighbours(const Namespace& parent) override { return entries_in(parent); }

  void swap(std::span<const PointerSwap> swaps) override {
    const PointerSwap& swap = swaps.front();
    if (swap.is_new()) {
      hms::Table table = new_hive_table(swap, client_.user());
      describe_hive_table(table, swap, properties_);
      send_swap(swap, [&](Hive& hive) { hive.create_table(table); });
      return;
    }
    const Properties settings =
        overlaid(properties_, swap.table != nullptr ? swap.table->properties : Properties());
    std::optional<HiveLock> lock = std::nullopt;
    if (uses_locks(settings)) lock.emplace(client_, swap.from.name, settings);
    std::optional<hms::Table> table = get_if_current(swap.from);
    if (!table) throw_pointer_moved(swap);
    describe_hive_table(*table, swap, properties_);
    if (lock) lock->confirm();
    send_swap(swap, [&](Hive& hive) { alter(hive, swap.from, *table, lock); });
    if (lock) lock->confirm_after_swap();
  }

  bool erase(const CatalogEntry& entry) override {
    std::optional<HiveLock> lock = std::nullopt;
    if (uses_locks(properties_)) lock.emplace(client_, entry.name, properties_);
    if (!get_if_current(entry)) return false;
    change([&](Hive& hive) { hive.drop_table(hive_database(entry.name.parent), entry.name.name, false); },
           [&] { return !find(entry.name); });
    return true;
  }

  void rename(const CatalogEntry& entry, const Identifier& to) override {
    // A rename writes the whole table back, and so would undo a commit that came between.
    std::optional<HiveLock> lock = std::nullopt;
    if (uses_locks(properties_)) lock.emplace(client_, entry.name, properties_);
    std::optional<hms::Table> table = get(entry.name);
    if (!table) throw NotFoundError(formatted("{} was dropped or renamed meanwhile", entry.name.to_string()));
    const CatalogEntry current = entry_of(entry.name.parent, *table);
    if (current.kind == EntryKind::kTable && !is_external(*table)) {
      throw UnsupportedError(formatted(
          "cannot rename {}: it is a managed table, whose files the Hive metastore may move to where its "
          "metadata does not find them. Set its parameter EXTERNAL to TRUE in Hive first",
          entry.name.to_string()));
    }
    table->parameters.erase(kTranslatedToExternal);
    table->database = hive_database(to.parent);
    table->name = to.name;
    change([&](Hive& hive) { alter(hive, current, *table, lock); }, [&] { return !find(entry.name); });
  }

  std::optional<table::HiveTable> find_hive_table(const Identifier& name) override {
    const std::optional<hms::Table> stored = get(name);
    if (!stored || entry_of(name.parent, *stored).kind != EntryKind::kForeign) return std::nullopt;
    const Properties parameters(stored->parameters.begin(), stored->parameters.end());
    if (bool_property(parameters, "transactional", false) || stored->type.ends_with("VIEW") ||
        stored->storage.location.empty())
      throw UnsupportedError(
          formatted("{} is a view or a transactional table, whose files are not its rows", name.to_string()));
    table::HiveTable table{stored->storage.location};
    for (const hms::Column& column : stored->storage.columns)
      table.columns.emplace_back(column.name, column.type);
    for (const hms::Column& column : stored->partition_keys)
      table.partition_keys.emplace_back(column.name, column.type);
    std::vector<hms::Partition> partitions;
    if (!table.partition_keys.empty())
      client_.ask([&](Hive& hive) { hive.get_partitions(partitions, stored->database, stored->name, -1); });
    for (const hms::Partition& partition : partitions)
      table.partitions.push_back({partition.values, partition.storage.location});
    return table;
  }

  bool set_hive_table_aside(const Identifier& name, const std::optional<Identifier>& to) override {
    std::optional<hms::Table> table = get(name);
    if (!table || entry_of(name.parent, *table).kind != EntryKind::kForeign) return false;
    hms::Environment environment;
    environment.properties = {{"DO_NOT_UPDATE_STATS", "true"}};
    const auto store = [&](Hive& hive) {
      hive.alter_table_with_environment_context(hive_database(name.parent), name.name, *table, environment);
    };
    const auto is_gone = [&] { return !find(name); };
    // The metastore moves the files of a managed table when it is renamed, and deletes them when it is
    // dropped.
    table->type = "EXTERNAL_TABLE";
    table->parameters["EXTERNAL"] = "TRUE";
    table->parameters.erase("external.table.purge");
    table->parameters.erase(kTranslatedToExternal);
    client_.ask(store);
    if (!to) {
      change([&](Hive& hive) { hive.drop_table(hive_database(name.parent), name.name, false); }, is_gone);
      return true;
    }
    table->database = hive_database(to->parent);
    table->name = to->name;
    change(store, is_gone);
    return true;
  }

 private:
  static bool uses_locks(const Properties& properties) {
    return bool_property(properties, "engine.hive.lock-enabled",
                         bool_property(properties, "iceberg.engine.hive.lock-enabled", true));
  }

  /// The lock keeps other writers off. The metastore's check of the old pointer also stops a swap that
  /// arrives after its lock has expired, so it is asked for wherever it works.
  void alter(Hive& hive, const CatalogEntry& from, const hms::Table& table, std::optional<HiveLock>& lock) {
    try {
      alter_any_columns(hive, from, table, checks_pointer_ || !lock);
    } catch (const hms::Failure& failure) {
      if (!lock || !cannot_check_pointer(failure.message)) throw;
      checks_pointer_ = false;
      warn(
          "this Hive metastore cannot check a table's old pointer, so commits rely on its lock alone, as "
          "Java's do. Set hive.check-old-pointer=false to spare the wait for its refusal");
      lock->confirm();
      alter_any_columns(hive, from, table, false);
    }
  }

  /// By default Hive matches columns by position, and so refuses to drop or move most of them. Iceberg
  /// matches them by id. From Hive 3, a client may turn the check off for its own connection.
  static void alter_any_columns(Hive& hive, const CatalogEntry& from, const hms::Table& table,
                                bool checks_pointer) {
    hms::Environment environment;
    environment.properties = {{"DO_NOT_UPDATE_STATS", "true"}};
    if (checks_pointer) {
      // Hive 2.3.10 and 4 know these, and others ignore them.
      environment.properties["expected_parameter_key"] = "metadata_location";
      environment.properties["expected_parameter_value"] = from.metadata_location;
    }
    const auto send = [&] {
      hive.alter_table_with_environment_context(hive_database(from.name.parent), from.name.name, table,
                                                environment);
    };
    try {
      send();
    } catch (const hms::Invalid& refusal) {
      if (!has_incompatible_columns(refusal.message)) throw;
      try {
        hive.setMetaConf("metastore.disallow.incompatible.col.type.changes", "false");
      } catch (const hms::Failure&) {
        // Hive 2.3 does not allow it, and will refuse the change again.
      }
      send();
    }
  }

  void send_swap(const PointerSwap& swap, const HiveClient::Call& call) {
    // The metastore repeats a call when its own database fails, and may then trip over its first attempt.
    try {
      run_commit_request([&] { client_.call(call); });
    } catch (const StaleBaseError&) {
      if (!has_landed(swap)) throw;
    } catch (const AlreadyExistsError&) {
      if (!has_landed(swap)) throw;
    }
  }

  bool has_landed(const PointerSwap& swap) {
    try {
      const std::optional<CatalogEntry> entry = find(swap.from.name);
      return entry && entry->metadata_location == swap.metadata_location;
    } catch (const Error& error) {
      throw CommitUnknownError(error.what());
    }
  }

  void change(const HiveClient::Call& call, const std::function<bool()>& has_happened) {
    run_once([&] { client_.call(call); }, has_happened);
  }

  bool ask_if_present(const Namespace& database, const HiveClient::Call& call) {
    if (database.levels.size() != 1) return false;
    try {
      client_.ask(call);
      return true;
    } catch (const NotFoundError&) {
      return false;
    }
  }

  std::optional<hms::Table> get(const Identifier& name) {
    hms::TableRequest request;
    request.database = name.parent.to_string();
    request.name = name.name;
    request.capabilities = client_capabilities();
    hms::TableResult result;
    if (!ask_if_present(name.parent, [&](Hive& hive) { hive.get_table_req(result, request); }))
      return std::nullopt;
    return result.table;
  }

  std::optional<hms::Table> get_if_current(const CatalogEntry& entry) {
    std::optional<hms::Table> table = get(entry.name);
    return table && entry_of(entry.name.parent, *table).metadata_location == entry.metadata_location
               ? table
               : std::nullopt;
  }

  HiveClient client_;
  Properties properties_;
  std::atomic<bool> checks_pointer_;
};

}  // namespace

std::unique_ptr<Metastore> make_hive_metastore(const std::string& uris, const Properties& properties) {
  return std::make_unique<HiveMetastore>(uris, properties);
}

}  // namespace bergy::catalog
