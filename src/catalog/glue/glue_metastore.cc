// Stores the location of each table's metadata file in AWS Glue.
#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "catalog/glue/glue_client.h"
#include "catalog/metastore/hive_description.h"
#include "catalog/metastore/metastores.h"
#include "catalog/metastore/uncertain.h"

namespace bergy::catalog {
namespace {

struct GlueTable {
  CatalogEntry entry;
  std::string version_id;
  std::string description;
  std::string owner;
  Properties parameters;
  /// As JSON.
  std::string storage_descriptor = "{}";
};

GlueTable parse_glue_table(const Namespace& parent, Json json) {
  GlueTable table{.version_id = string_or_empty(json, "VersionId"),
                  .description = string_or_empty(json, "Description"),
                  .owner = string_or_empty(json, "Owner"),
                  .parameters = properties_of(json, "Parameters")};
  table.entry = hive_entry({parent, json["Name"].as_string()}, table.parameters);
  if (const auto descriptor = json.find("StorageDescriptor"))
    table.storage_descriptor = descriptor->to_text();
  return table;
}

std::string glue_storage_descriptor(const TableMetadata& metadata) {
  constexpr size_t kLongestComment = 255;
  JsonWriter out;
  out.begin_object().key("Location").string(metadata.location).key("Columns").begin_array();
  for (const Field& field : metadata.schema().fields) {
    out.begin_object().key("Name").string(field.name).key("Type").string(hive_type(field.type));
    const std::string_view comment = std::string_view(field.doc).substr(0, field.doc.find('\n'));
    if (!comment.empty()) out.key("Comment").string(utf8_prefix(comment, kLongestComment));
    out.key("Parameters")
        .properties({{"iceberg.field.id", std::to_string(field.id)},
                     {"iceberg.field.optional", field.required ? "false" : "true"},
                     {"iceberg.field.current", "true"}});
    out.end_object();
  }
  return out.end_array().end_object().finish();
}

const std::string& glue_database(const Namespace& name) { return database_name(name, "Glue"); }

void write_table_input(JsonWriter& out, const GlueTable& table) {
  out.key("DatabaseName").string(glue_database(table.entry.name.parent)).key("TableInput").begin_object();
  out.key("Name").string(table.entry.name.name).key("TableType").string("EXTERNAL_TABLE");
  if (!table.description.empty()) out.key("Description").string(table.description);
  if (!table.owner.empty()) out.key("Owner").string(table.owner);
  out.key("Parameters")
      .properties(table.parameters)
      .key("StorageDescriptor")
      .raw(table.storage_descriptor)
      .end_object();
}

void write_database_input(JsonWriter& out, const Namespace& name, const HiveDatabase& database) {
  out.key("DatabaseInput").begin_object().key("Name").string(glue_database(name));
  if (!database.description.empty()) out.key("Description").string(database.description);
  if (!database.location.empty()) out.key("LocationUri").string(database.location);
  out.key("Parameters").properties(database.parameters).end_object();
}

GlueClient::Arguments naming(const Identifier& name) {
  return [name](JsonWriter& out) {
    out.key("DatabaseName").string(glue_database(name.parent)).key("Name").string(name.name);
  };
}

GlueClient::Arguments naming(const Namespace& name) {
  return [name](JsonWriter& out) { out.key("Name").string(glue_database(name)); };
}

class GlueMetastore final : public Metastore {
 public:
  explicit GlueMetastore(const Properties& properties)
      : glue_(properties), skips_archive_(bool_property(properties, "glue.skip-archive", true)) {}

  std::vector<Namespace> namespaces() override {
    std::vector<Namespace> names;
    glue_.ask(
        "GetDatabases", [](JsonWriter&) {},
        [&](Json page) {
          for (const Json database : page["DatabaseList"].items())
            names.emplace_back(std::vector{database["Name"].as_string()});
        });
    return names;
  }

  std::optional<Properties> find_namespace(const Namespace& name) override {
    std::optional<Properties> properties;
    ask_if_present(name, "GetDatabase", naming(name), [&](Json reply) {
      const Json database = reply["Database"];
      properties =
          HiveDatabase{string_or_empty(database, "Description"), string_or_empty(database, "LocationUri"),
                       properties_of(database, "Parameters")}
              .to_properties();
    });
    return properties;
  }

  void create_namespace(const Namespace& name, const Properties& properties) override {
    const auto input = [&](JsonWriter& out) {
      write_database_input(out, name, HiveDatabase::from_properties(properties));
    };
    run_once([&] { glue_.call("CreateDatabase", input); }, [&] { return find_namespace(name).has_value(); });
  }

  void update_namespace(const Namespace& name, const Properties& updates,
                        const std::vector<std::string>& removals) override {
    const HiveDatabase next =
        HiveDatabase::from_properties(find_namespace(name).value_or(Properties())).changed(updates, removals);
    with_retries([&] {
      glue_.call("UpdateDatabase", [&](JsonWriter& out) {
        naming(name)(out);
        write_database_input(out, name, next);
      });
    });
  }

  void drop_namespace(const Namespace& name) override {
    // Glue would drop the tables with it.
    for (const CatalogEntry& entry : entries_in(name)) throw_not_empty(name, entry.name.to_string());
    run_once([&] { glue_.call("DeleteDatabase", naming(name)); }, [&] { return !find_namespace(name); });
  }

  std::optional<CatalogEntry> find(const Identifier& name) override {
    const std::optional<GlueTable> table = get(name);
    return table ? std::optional(table->entry) : std::nullopt;
  }

  std::vector<CatalogEntry> entries_in(const Namespace& parent) override {
    std::vector<CatalogEntry> entries;
    ask_if_present(
        parent, "GetTables", [&](JsonWriter& out) { out.key("DatabaseName").string(glue_database(parent)); },
        [&](Json page) {
          for (const Json table : page["TableList"].items())
            entries.push_back(parse_glue_table(parent, table).entry);
        });
    return entries;
  }

  /// To list every namespace would take a request for each.
  std::vector<CatalogEntry> neighbours(const Namespace& parent) override { return entries_in(parent); }

  void swap(std::span<const PointerSwap> swaps) override {
    const PointerSwap& swap = swaps.front();
    if (swap.table == nullptr) throw UnsupportedError("a Glue catalog cannot hold views");
    std::optional<GlueTable> table = swap.is_new() ? GlueTable{swap.from} : get(swap.from.name);
    if (!table || table->entry.metadata_location != swap.from.metadata_location) throw_pointer_moved(swap);
    table->parameters = hive_parameters(std::move(table->parameters), swap);
    table->storage_descriptor = glue_storage_descriptor(*swap.table);
    run_commit_request([&] { swap.is_new() ? create(*table) : update(*table); });
  }

  bool erase(const CatalogEntry& entry) override {
    const std::optional<CatalogEntry> current = find(entry.name);
    if (!current || current->metadata_location != entry.metadata_location) return false;
    remove(entry.name);
    return true;
  }

  /// Glue has no rename. The old name is marked, under the version check, before it goes: a commit that came
  /// between the copy and the removal would be lost.
  void rename(const CatalogEntry& entry, const Identifier& to) override {
    std::optional<GlueTable> old = get(entry.name);
    if (!old) throw NotFoundError(formatted("{} was dropped or renamed meanwhile", entry.name.to_string()));
    GlueTable copy = *old;
    copy.entry.name = to;
    throw_if_cancelled();
    const FinishScope finish;  // Half a rename leaves the table under both names.
    run_once([&] { create(copy); }, [&] { return find(to).has_value(); });
    old->parameters["table_type"] = "ICEBERG_RENAMED";
    try {
      run_once([&] { update(*old); },
               [&] { return find(entry.name).value_or(entry).kind == EntryKind::kForeign; });
    } catch (const StaleBaseError&) {
      remove(to);
      throw ConflictError(
          formatted("cannot rename {}: another writer changed it meanwhile", entry.name.to_string()));
    }
    remove(entry.name);
  }

 private:
  void ask_if_present(const Namespace& database, std::string_view action,
                      const GlueClient::Arguments& arguments, const GlueClient::Reader& read) {
    try {
      if (database.levels.size() == 1) glue_.ask(action, arguments, read);
    } catch (const NotFoundError&) {
      // `read` was not called, which tells the caller.
    }
  }

  std::optional<GlueTable> get(const Identifier& name) {
    std::optional<GlueTable> table;
    ask_if_present(name.parent, "GetTable", naming(name),
                   [&](Json reply) { table = parse_glue_table(name.parent, reply["Table"]); });
    return table;
  }

  void create(const GlueTable& table) {
    glue_.call("CreateTable", [&](JsonWriter& out) { write_table_input(out, table); });
  }

  void update(const GlueTable& table) {
    if (table.version_id.empty())
      throw UnsupportedError("this Glue gives no VersionId, so two commits could overwrite each other");
    glue_.call("UpdateTable", [&](JsonWriter& out) {
      write_table_input(out, table);
      out.key("VersionId").string(table.version_id).key("SkipArchive").boolean(skips_archive_);
    });
  }

  void remove(const Identifier& name) {
    run_once([&] { glue_.call("DeleteTable", naming(name)); }, [&] { return !find(name); });
  }

  GlueClient glue_;
  bool skips_archive_;
};

}  // namespace

std::unique_ptr<Metastore> make_glue_metastore(const Properties& properties) {
  return std::make_unique<GlueMetastore>(properties);
}

}  // namespace bergy::catalog
