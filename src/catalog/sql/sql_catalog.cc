#include "catalog/sql/sql_catalog.h"

#include <algorithm>
#include <format>

#include "catalog/folders.h"
#include "catalog/metadata_files.h"
#include "catalog/purge.h"
#include "catalog/sql/catalog_rows.h"
#include "catalog/sql/placement.h"
#include "format/errors.h"
#include "format/random.h"
#include "format/text.h"
#include "storage/paths.h"
#include "table/commit/owned_files.h"
#include "table/locations.h"
#include "table/properties.h"
#include "table/warnings.h"

namespace bergy::catalog {
namespace {

using table::TableState;

/// The property that keeps an empty namespace in being.
constexpr const char* kExists = "exists";

const Namespace& default_namespace() {
  static const Namespace name{std::string(table::kDefaultNamespace)};
  return name;
}

std::string_view noun(EntryKind kind) { return kind == EntryKind::kView ? "view" : "table"; }

bool starts_with(const Namespace& name, const Namespace& prefix) {
  return std::ranges::mismatch(prefix.levels, name.levels).in1 == prefix.levels.end();
}

/// A metadata file that is to become current.
struct Swap {
  /// With no metadata location if the row is new.
  CatalogEntry from;
  std::string root;
  std::string metadata_location;
  std::string json;
};

Swap plan_swap(CatalogEntry from, const std::string& root, const std::string& folder,
               const Properties& properties, std::string json) {
  const int64_t version = from.metadata_location.empty() ? 0 : metadata_version(from.metadata_location) + 1;
  return {.from = std::move(from),
          .root = root,
          .metadata_location = std::format("{}/{:05}-{}{}", folder, version, format::random_uuid(),
                                           metadata_extension(properties)),
          .json = std::move(json)};
}

class SqlCatalog final : public table::Catalog {
 public:
  SqlCatalog(std::string name, std::unique_ptr<Database> database, std::string warehouse,
             std::shared_ptr<storage::FileIO> io)
      : rows_(std::move(database), std::move(name)), warehouse_(std::move(warehouse)), io_(std::move(io)) {}

  const std::string& name() const override { return rows_.catalog_name(); }

  std::vector<Namespace> list_namespaces(const Namespace& parent) override {
    if (!parent.levels.empty()) require_namespace(parent);
    std::set<Namespace> children;
    if (parent.levels.empty()) children.insert(default_namespace());
    for (Namespace& name : rows_.namespaces()) {
      if (name == parent || !starts_with(name, parent)) continue;
      name.levels.resize(parent.levels.size() + 1);
      children.insert(std::move(name));
    }
    return {children.begin(), children.end()};
  }

  bool namespace_exists(const Namespace& name) override {
    if (name.levels.empty() || name == default_namespace()) return !name.levels.empty();
    return std::ranges::any_of(rows_.namespaces(),
                               [&](const Namespace& other) { return starts_with(other, name); });
  }

  void create_namespace(const Namespace& name, const Properties& properties) override {
    check_name(name);
    rows_.transact([&] {
      if (namespace_exists(name))
        throw AlreadyExistsError(std::format("namespace {} already exists", name.to_string()));
      change_properties(name, properties, {});
    });
  }

  void drop_namespace(const Namespace& name) override {
    require_namespace(name);
    if (name == default_namespace()) throw InvalidInputError("the namespace default cannot be dropped");
    rows_.transact([&] {
      const std::vector<CatalogEntry> entries = rows_.entries_in(name);
      const std::vector<Namespace> children = list_namespaces(name);
      if (!entries.empty() || !children.empty()) {
        throw InvalidInputError(
            std::format("namespace {} is not empty: it holds {}", name.to_string(),
                        entries.empty() ? children[0].to_string() : entries[0].name.to_string()));
      }
      rows_.store_properties(name, {});
    });
    io_->remove_directory_if_empty(std::format("{}/{}", warehouse_, safe_folder_name(name.to_string())));
  }

  Properties namespace_properties(const Namespace& name) override {
    require_namespace(name);
    Properties properties = rows_.properties_of(name);
    properties.erase(kExists);
    return properties;
  }

  void update_namespace_properties(const Namespace& name, const Properties& updates,
                                   const std::vector<std::string>& removals) override {
    rows_.transact([&] {
      require_namespace(name);
      change_properties(name, updates, removals);
    });
  }

  std::vector<Identifier> list_tables(const Namespace& parent) override {
    return list(parent, EntryKind::kTable);
  }
  bool table_exists(const Identifier& name) override { return find(name, EntryKind::kTable).has_value(); }

  std::optional<TableState> find_table(const Identifier& name, const TableState* known) override {
    for (std::optional<CatalogEntry> entry = find(name, EntryKind::kTable); entry;) {
      const std::string location = entry->metadata_location;
      if (known != nullptr && known->metadata_location == location) return *known;
      try {
        return read_table(name.to_string(), location, io_);
      } catch (const NotFoundError& error) {
        // Later commits may have deleted the file since we read the pointer.
        entry = find(name, EntryKind::kTable);
        if (entry && entry->metadata_location == location) {
          throw CorruptFileError(std::format("cannot load {}: {}", name.to_string(), error.what()));
        }
      }
    }
    return std::nullopt;
  }

  table::Placement place(const Identifier& name, const std::string& requested_location) override {
    require_free(name);
    const UsedFolders used(rows_.all_entries());
    if (!requested_location.empty()) {
      try {
        return {check_folder(*io_, used, warehouse_, requested_location), io_};
      } catch (const InvalidInputError&) {
        // The table in the way may be this very one, which another writer has just created.
        require_free(name);
        throw;
      }
    }
    const std::string parent_folder =
        table::string_property(rows_.properties_of(name.parent), "location", "");
    return {choose_folder(*io_, used, warehouse_, parent_folder, name), io_};
  }

  std::vector<TableState> commit(std::span<const table::TableCommit> commits) override {
    std::vector<NextMetadata> results;
    std::vector<Swap> swaps;
    std::vector<TableState> tables;
    for (const table::TableCommit& commit : commits) {
      const std::optional<TableState> current =
          find_table(commit.name, commit.base ? &*commit.base : nullptr);
      const format::TableMetadata& next = *results.emplace_back(apply_commit(commit, current)).metadata;
      swaps.push_back(plan_swap({commit.name, EntryKind::kTable, current ? current->metadata_location : ""},
                                next.location, table::metadata_folder(next), next.properties,
                                format::to_json(next)));
      tables.push_back(
          {commit.name.to_string(), swaps.back().metadata_location, results.back().metadata, io_});
    }
    store_and_swap(swaps);
    for (size_t i = 0; i < tables.size(); ++i) table::remove_files(tables[i], results[i].expired_files);
    return tables;
  }

  bool commits_several_tables() const override { return true; }

  TableState register_table(const Identifier& name, const std::string& metadata_location) override {
    require_free(name);
    TableState table = read_table(name.to_string(), storage::absolute_location(metadata_location), io_);
    const std::vector<std::string> others =
        UsedFolders(rows_.all_entries()).users_of(table.metadata->location);
    rows_.transact([&] { insert({name, EntryKind::kTable, table.metadata_location}); });
    if (!others.empty()) {
      table::warn(
          std::format("{} shares its files with {}; change only one of them", table.name, others.front()));
    } else if (!lies_at_its_location(table)) {
      table::warn(std::format("{} records the location {}, so its files are read and written there",
                              table.name, table.metadata->location));
    }
    return table;
  }

  void rename_table(const Identifier& from, const Identifier& to) override {
    rename(from, to, EntryKind::kTable);
  }

  void drop_table(const Identifier& name, bool purge) override {
    while (!(purge ? try_purge(name) : erase(require(name, EntryKind::kTable)))) {
      // A commit came between; what is dropped must be what was looked at.
    }
  }

  std::vector<Identifier> list_views(const Namespace& parent) override {
    return list(parent, EntryKind::kView);
  }

  std::optional<table::ViewState> find_view(const Identifier& name) override {
    const std::optional<CatalogEntry> entry = find(name, EntryKind::kView);
    if (!entry) return std::nullopt;
    const std::string& location = entry->metadata_location;
    return table::ViewState{location, format::parse_view_metadata(io_->read_all(location), location)};
  }

  void commit_view(const Identifier& name, const table::ViewState* base,
                   const format::ViewMetadata& next) override {
    const std::string folder =
        table::string_property(next.properties, "write.metadata.path", next.location + "/metadata");
    store_and_swap({plan_swap({name, EntryKind::kView, base != nullptr ? base->metadata_location : ""},
                              next.location, folder, next.properties, format::to_json(next))});
  }

  void rename_view(const Identifier& from, const Identifier& to) override {
    rename(from, to, EntryKind::kView);
  }

  void drop_view(const Identifier& name) override {
    while (!erase(require(name, EntryKind::kView))) {
      // A commit came between.
    }
  }

 protected:
  std::string advice_when_missing() override {
    const std::set<std::string> names = rows_.catalog_names();
    if (names.empty() || names.contains(name())) return "";
    return std::format(". The database has nothing under the catalog name '{}', but has under: {}", name(),
                       format::join(std::vector(names.begin(), names.end()), ", "));
  }

 private:
  std::optional<CatalogEntry> find(const Identifier& name, EntryKind kind) {
    std::optional<CatalogEntry> entry = rows_.find(name);
    return entry && entry->kind == kind ? entry : std::nullopt;
  }

  CatalogEntry require(const Identifier& name, EntryKind kind) {
    if (std::optional<CatalogEntry> entry = find(name, kind)) return std::move(*entry);
    if (kind == EntryKind::kTable) throw_no_such_table(name);
    throw NotFoundError(std::format("view {} does not exist", name.to_string()));
  }

  void require_free(const Identifier& name) {
    check_name(name);
    require_namespace(name.parent);
    if (const std::optional<CatalogEntry> entry = rows_.find(name)) {
      throw AlreadyExistsError(std::format("{} {} already exists", noun(entry->kind), name.to_string()));
    }
  }

  std::vector<Identifier> list(const Namespace& parent, EntryKind kind) {
    require_namespace(parent);
    std::vector<Identifier> names;
    for (CatalogEntry& entry : rows_.entries_in(parent)) {
      if (entry.kind == kind) names.push_back(std::move(entry.name));
    }
    std::ranges::sort(names);
    return names;
  }

  void change_properties(const Namespace& name, const Properties& updates,
                         const std::vector<std::string>& removals) {
    Properties properties = rows_.properties_of(name);
    for (const std::string& key : removals) properties.erase(key);
    for (const auto& [key, value] : updates) {
      properties[key] = key == "location" ? storage::absolute_location(value) : value;
    }
    properties[kExists] = "true";
    rows_.store_properties(name, properties);
  }

  void insert(const CatalogEntry& entry) {
    require_free(entry.name);
    // Other engines see the namespace, and go on seeing it, only if it has a row.
    if (rows_.properties_of(entry.name.parent).empty()) change_properties(entry.name.parent, {}, {});
    rows_.insert(entry);
  }

  bool erase(const CatalogEntry& entry) {
    bool erased = false;
    rows_.transact([&] { erased = rows_.erase(entry); });
    return erased;
  }

  void rename(const Identifier& from, const Identifier& to, EntryKind kind) {
    require(from, kind);
    rows_.transact([&] {
      require(from, kind);
      require_free(to);
      rows_.rename(from, to);
    });
  }

  void store_and_swap(const std::vector<Swap>& swaps) {
    try {
      for (const Swap& swap : swaps) {
        io_->write_all(swap.metadata_location, encode_metadata(swap.json, swap.metadata_location));
        io_->sync({&swap.metadata_location, 1}, swap.from.metadata_location.empty() ? "" : swap.root);
      }
      rows_.transact([&] {
        for (const Swap& swap : swaps) move_pointer(swap);
      });
    } catch (const CommitUnknownError&) {
      throw;
    } catch (const Error&) {
      for (const Swap& swap : swaps) {
        const auto place =
            std::make_shared<format::TableMetadata>(format::TableMetadata{.location = swap.root});
        table::remove_files({.name = swap.from.name.to_string(), .metadata = place, .io = io_},
                            {&swap.metadata_location, 1});
      }
      throw;
    }
  }

  void move_pointer(const Swap& swap) {
    const std::string name = swap.from.name.to_string();
    if (!swap.from.metadata_location.empty()) {
      if (rows_.swap(swap.from, swap.metadata_location)) return;
      throw table::StaleBaseError(std::format("another writer changed {}", name));
    }
    const std::vector<std::string> users = UsedFolders(rows_.all_entries()).users_of(swap.root);
    insert({swap.from.name, swap.from.kind, swap.metadata_location});
    if (!users.empty()) {
      throw ConflictError(
          std::format("cannot create {}: {} took its folder {} meanwhile", name, users.front(), swap.root));
    }
  }

  bool try_purge(const Identifier& name) {
    require(name, EntryKind::kTable);
    TableState table;
    std::vector<std::string> files;
    std::string reason_to_keep;
    try {
      table = load_table(name);
      reason_to_keep = reason_to_keep_files(table);
      if (reason_to_keep.empty()) files = files_to_purge(table);
    } catch (const Error&) {
      format::rethrow_with_context(
          std::format("cannot purge {}, and nothing was deleted (dropping it without PURGE still works)",
                      name.to_string()));
    }
    if (!erase({name, EntryKind::kTable, table.metadata_location})) return false;
    if (!reason_to_keep.empty()) {
      table::warn(std::format("{} is dropped, but its files are kept: {}", table.name, reason_to_keep));
    }
    table::remove_files(table, files);
    return true;
  }

  std::string reason_to_keep_files(const TableState& table) {
    if (!lies_at_its_location(table))
      return std::format("it is a copy of the table in {}", table.metadata->location);
    // Other engines may put several tables in one folder, so only the same table under another name counts.
    for (const CatalogEntry& entry : rows_.all_entries()) {
      if (entry.kind == EntryKind::kView || UsedFolders({entry}).users_of(table.metadata->location).empty())
        continue;
      if (entry.name.to_string() == table.name && entry.metadata_location == table.metadata_location)
        continue;
      if (read_table("", entry.metadata_location, io_).metadata->table_uuid == table.metadata->table_uuid) {
        return std::format("{} uses them too", entry.name.to_string());
      }
    }
    return "";
  }

  CatalogRows rows_;
  std::string warehouse_;
  std::shared_ptr<storage::FileIO> io_;
};

}  // namespace

std::shared_ptr<table::Catalog> make_sql_catalog(std::string name, std::unique_ptr<Database> database,
                                                 std::string warehouse, std::shared_ptr<storage::FileIO> io) {
  return std::make_shared<SqlCatalog>(std::move(name), std::move(database), std::move(warehouse),
                                      std::move(io));
}

}  // namespace bergy::catalog
