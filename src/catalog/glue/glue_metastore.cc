// Stores the location of each table's metadata file in AWS Glue.
#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/cancellation.h"
#include "catalog/glue/glue_client.h"
#include "catalog/glue/glue_table.h"
#include "catalog/metastore/hive_description.h"
#include "catalog/metastore/metastores.h"
#include "catalog/metastore/uncertain.h"

namespace bergy::catalog {
namespace {

const std::string& glue_database(const Namespace& name) { return database_name(name, "Glue"); }

void write_table_input(JsonWriter& out, const GlueTable& table) {
  out.key("DatabaseName").string(glue_database(table.entry.name.parent)).key("TableInput");
  table.write_input(out);
}

struct GlueDatabase {
  HiveDatabase description;
  JsonMembers others;
};

void write_database_input(JsonWriter& out, const Namespace& name, const GlueDatabase& database) {
  const HiveDatabase& ours = database.description;
  out.key("DatabaseInput").begin_object().key("Name").string(glue_database(name));
  if (!ours.description.empty()) out.key("Description").string(ours.description);
  if (!ours.location.empty()) out.key("LocationUri").string(ours.location);
  database.others.write(out);
  out.key("Parameters").properties(ours.parameters).end_object();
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
    const std::optional<GlueDatabase> database = get(name);
    return database ? std::optional(database->description.to_properties()) : std::nullopt;
  }

  void create_namespace(const Namespace& name, const Properties& properties) override {
    const auto input = [&](JsonWriter& out) {
      write_database_input(out, name, {HiveDatabase::from_properties(properties)});
    };
    change([&] { glue_.call("CreateDatabase", input); }, [&] { return find_namespace(name).has_value(); });
  }

  void update_namespace(const Namespace& name, const Properties& updates,
                        const std::vector<std::string>& removals) override {
    GlueDatabase next = get(name).value_or(GlueDatabase());
    next.description = next.description.changed(updates, removals);
    with_retries(glue_.retries(), [&] {
      glue_.call("UpdateDatabase", [&](JsonWriter& out) {
        naming(name)(out);
        write_database_input(out, name, next);
      });
    });
  }

  void drop_namespace(const Namespace& name) override {
    // Glue would drop the tables with it.
    for (const CatalogEntry& entry : entries_in(name)) throw_not_empty(name, entry.name.to_string());
    change([&] { glue_.call("DeleteDatabase", naming(name)); }, [&] { return !find_namespace(name); });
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
            entries.push_back(
                hive_entry({parent, table["Name"].as_string()}, properties_of(table, "Parameters")));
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
    table->describe(swap);
    run_commit_request([&] { swap.is_new() ? create(*table) : update(*table); }, glue_.retries());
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
    if (old->is_link) {
      throw UnsupportedError(
          formatted("{} is a link to another Glue table; create a link with the new name instead",
                    entry.name.to_string()));
    }
    GlueTable copy = *old;
    copy.entry.name = to;
    throw_if_cancelled();
    const FinishScope finish;  // Half a rename leaves the table under both names.
    change([&] { create(copy); }, [&] { return find(to).has_value(); });
    old->parameters["table_type"] = "ICEBERG_RENAMED";
    try {
      change([&] { update(*old); },
             [&] { return find(entry.name).value_or(entry).kind == EntryKind::kForeign; });
    } catch (const StaleBaseError&) {
      remove(to);
      throw ConflictError(
          formatted("cannot rename {}: another writer changed it meanwhile", entry.name.to_string()));
    }
    remove(entry.name);
  }

 private:
  void change(const std::function<void()>& request, const std::function<bool()>& has_happened) {
    run_once(request, has_happened, glue_.retries());
  }

  void ask_if_present(const Namespace& database, std::string_view action,
                      const GlueClient::Arguments& arguments, const GlueClient::Reader& read) {
    try {
      if (database.levels.size() == 1) glue_.ask(action, arguments, read);
    } catch (const NotFoundError&) {
      // `read` was not called, which tells the caller.
    }
  }

  std::optional<GlueDatabase> get(const Namespace& name) {
    std::optional<GlueDatabase> found;
    ask_if_present(name, "GetDatabase", naming(name), [&](Json reply) {
      const Json database = reply["Database"];
      found = {
          {string_or_empty(database, "Description"), string_or_empty(database, "LocationUri"),
           properties_of(database, "Parameters")},
          JsonMembers(database, {"CreateTableDefaultPermissions", "TargetDatabase", "FederatedDatabase"})};
    });
    return found;
  }

  std::optional<GlueTable> get(const Identifier& name) {
    std::optional<GlueTable> table;
    ask_if_present(name.parent, "GetTable", naming(name),
                   [&](Json reply) { table = GlueTable::parse(name.parent, reply["Table"]); });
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
    change([&] { glue_.call("DeleteTable", naming(name)); }, [&] { return !find(name); });
  }

  GlueClient glue_;
  bool skips_archive_;
};

}  // namespace

std::unique_ptr<Metastore> make_glue_metastore(const Properties& properties) {
  return std::make_unique<GlueMetastore>(properties);
}

}  // namespace bergy::catalog
