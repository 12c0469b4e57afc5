// Stores the location of each table's metadata file in a Hive metastore.
#include "base/formatted.h"
#include "base/properties.h"
#include "base/time/clock.h"
#include "catalog/hive/hive_client.h"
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

hms::Table new_hive_table(const PointerSwap& swap) {
  hms::Table table;
  table.name = swap.from.name.name;
  table.database = hive_database(swap.from.name.parent);
  table.owner = hive_user();
  table.create_time = table.last_access_time = static_cast<int32_t>(now_ms() / 1000);
  table.type = swap.table != nullptr ? "EXTERNAL_TABLE" : "VIRTUAL_VIEW";
  // Without this the metastore takes the table for its own, and moves or deletes the files.
  if (swap.table != nullptr) table.parameters["EXTERNAL"] = "TRUE";
  table.storage.input_format = "org.apache.hadoop.mapred.FileInputFormat";
  table.storage.output_format = "org.apache.hadoop.mapred.FileOutputFormat";
  table.storage.serde.library = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe";
  return table;
}

void describe(hms::Table& table, const PointerSwap& swap) {
  const Properties parameters = hive_parameters({table.parameters.begin(), table.parameters.end()}, swap);
  table.parameters = {parameters.begin(), parameters.end()};
  table.storage.location = swap.root();
  table.storage.columns.clear();
  const Schema& schema = swap.table != nullptr ? swap.table->schema()
                                               : swap.view->schema(swap.view->current_version().schema_id);
  for (const Field& field : schema.fields) {
    hms::Column& column = table.storage.columns.emplace_back();
    column.name = field.name;
    column.type = hive_type(field.type);
    if (!field.doc.empty() && field.doc.size() <= 255) column.__set_comment(field.doc);
  }
  if (swap.view != nullptr && !swap.view->current_version().queries.empty()) {
    table.__set_view_original_text(swap.view->current_version().queries.front().sql);
    table.__set_view_expanded_text(table.view_original_text);
  }
}

class HiveMetastore final : public Metastore, public table::HiveTables {
 public:
  HiveMetastore(const std::string& uris, Properties properties)
      : client_(uris), properties_(std::move(properties)) {}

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
    database.__set_owner(hive_user());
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
      hms::Table table = new_hive_table(swap);
      describe(table, swap);
      run_commit_request([&] { client_.call([&](Hive& hive) { hive.create_table(table); }); });
      return;
    }
    const Properties settings =
        overlaid(properties_, swap.table != nullptr ? swap.table->properties : Properties());
    std::optional<HiveLock> lock = std::nullopt;
    if (uses_locks(settings)) lock.emplace(client_, swap.from.name, settings);
    std::optional<hms::Table> table = get_if_current(swap.from);
    if (!table) throw_pointer_moved(swap);
    describe(*table, swap);
    if (lock) lock->confirm();
    run_commit_request([&] { client_.call([&](Hive& hive) { alter(hive, swap.from, *table); }); });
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
    table->database = hive_database(to.parent);
    table->name = to.name;
    change([&](Hive& hive) { alter(hive, current, *table); }, [&] { return !find(entry.name); });
  }

  std::optional<table::HiveTable> find_hive_table(const Identifier& name) override {
    const std::optional<hms::Table> stored = get(name);
    if (!stored || entry_of(name.parent, *stored).kind != EntryKind::kForeign) return std::nullopt;
    const Properties parameters(stored->parameters.begin(), stored->parameters.end());
    if (bool_property(parameters, "transactional", false) || stored->storage.location.empty())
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

  static void alter(Hive& hive, const CatalogEntry& from, const hms::Table& table) {
    hms::Environment environment;
    // From Hive 2.3.10 and 4, the metastore itself checks the old pointer.
    environment.properties = {{"DO_NOT_UPDATE_STATS", "true"},
                              {"expected_parameter_key", "metadata_location"},
                              {"expected_parameter_value", from.metadata_location}};
    hive.alter_table_with_environment_context(hive_database(from.name.parent), from.name.name, table,
                                              environment);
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
};

}  // namespace

std::unique_ptr<Metastore> make_hive_metastore(const std::string& uris, const Properties& properties) {
  return std::make_unique<HiveMetastore>(uris, properties);
}

}  // namespace bergy::catalog
