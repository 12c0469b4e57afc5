// Stores the location of each table's metadata file in a SQL database.
#include <algorithm>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/engine/namespaces.h"
#include "catalog/dropped/dropped_rows.h"
#include "catalog/metastore/metastores.h"
#include "catalog/sql/catalog_rows.h"
#include "catalog/sql/run_log.h"
#include "table/moments.h"

namespace bergy::catalog {
namespace {

/// The property that keeps an empty namespace in being.
constexpr const char* kExists = "exists";

class SqlMetastore final : public Metastore, public table::Moments, public RunStore, public DroppedStore {
 public:
  SqlMetastore(std::shared_ptr<Database> database, std::string catalog_name)
      : rows_(database, catalog_name),
        runs_(database, catalog_name),
        dropped_(std::move(database), std::move(catalog_name)) {}

  RunLog& run_log() override { return runs_; }

  std::vector<Namespace> namespaces() override { return rows_.namespaces(); }

  std::optional<Properties> find_namespace(const Namespace& name) override {
    if (has_dot(name)) return std::nullopt;
    Properties properties = rows_.properties_of(name);
    const auto implies_it = [&](const Namespace& other) { return is_within_namespace(other, name); };
    if (properties.empty() && std::ranges::none_of(rows_.namespaces(), implies_it)) return std::nullopt;
    properties.erase(kExists);
    return properties;
  }

  void create_namespace(const Namespace& name, const Properties& properties) override {
    rows_.transact([&] {
      if (find_namespace(name))
        throw AlreadyExistsError(formatted("namespace {} already exists", name.to_string()));
      change_properties(name, properties, {});
    });
  }

  void update_namespace(const Namespace& name, const Properties& updates,
                        const std::vector<std::string>& removals) override {
    rows_.transact([&] {
      require_namespace(name);
      change_properties(name, updates, removals);
    });
  }

  void drop_namespace(const Namespace& name) override {
    rows_.transact([&] {
      for (const CatalogEntry& entry : rows_.entries_in(name)) throw_not_empty(name, entry.name.to_string());
      for (const Namespace& other : rows_.namespaces()) {
        if (other != name && is_within_namespace(other, name)) throw_not_empty(name, other.to_string());
      }
      dropped_.keep_properties(name, rows_.properties_of(name));
      rows_.store_properties(name, {});
    });
  }

  std::optional<CatalogEntry> find(const Identifier& name) override {
    return has_dot(name.parent) ? std::nullopt : rows_.find(name);
  }
  std::vector<CatalogEntry> entries_in(const Namespace& parent) override { return rows_.entries_in(parent); }
  std::vector<CatalogEntry> all_entries() override { return rows_.all_entries(); }

  table::Moment moment(std::span<const std::string> names) override {
    table::Moment moment{.time_ms = now_ms(), .has_every_table = names.empty()};
    for (CatalogEntry& entry : rows_.entries_named(names)) {
      if (entry.kind == EntryKind::kView && !names.empty())
        return this->moment({});  // It may read any table.
      moment.metadata_locations.emplace(std::move(entry.name), std::move(entry.metadata_location));
    }
    return moment;
  }

  void swap(std::span<const PointerSwap> swaps) override {
    // In one order, so that two commits to the same tables cannot wait for each other.
    std::vector<PointerSwap> ordered(swaps.begin(), swaps.end());
    std::ranges::sort(ordered, {}, [](const PointerSwap& swap) { return swap.from.name; });
    rows_.transact(
        [&] {
          for (const PointerSwap& swap : ordered) {
            if (swap.is_new()) {
              insert(swap);
            } else if (!rows_.swap(swap.from, swap.metadata_location)) {
              throw_pointer_moved(swap);
            }
          }
        },
        std::ranges::any_of(swaps, &PointerSwap::is_new) ? Database::Exclusion::kAllWriters
                                                         : Database::Exclusion::kWritersOfItsRows);
  }

  bool swaps_several() const override { return true; }

  bool erase(const CatalogEntry& entry) override {
    return erase_and(entry, [] {});
  }

  std::vector<DroppedEntry> dropped_entries(const Identifier& name) override { return dropped_.named(name); }
  std::vector<DroppedEntry> all_dropped_entries() override { return dropped_.all(); }

  bool set_aside(const CatalogEntry& entry, const DroppedEntry& dropped) override {
    return erase_and(entry, [&] { dropped_.insert(dropped); });
  }

  void restore(const DroppedEntry& dropped, const Identifier& name, const Properties& notes) override {
    rows_.transact([&] {
      take(dropped);
      // Outermost first, since a namespace implies those above it.
      for (Namespace level; const std::string& part : name.parent.levels) {
        level.levels.push_back(part);
        if (!find_namespace(level)) change_properties(level, dropped_.kept_properties(level), {});
      }
      claim(name);
      if (!notes.empty()) change_properties(name.parent, notes, {});
      rows_.insert({name, EntryKind::kTable, dropped.metadata_location});
    });
  }

  void update_dropped(const DroppedEntry& dropped) override {
    rows_.transact([&] {
      take(dropped);
      dropped_.insert(dropped);
    });
  }

  void rename(const CatalogEntry& entry, const Identifier& to) override {
    rows_.transact([&] {
      const std::optional<CatalogEntry> current = rows_.find(entry.name);
      if (!current || current->kind != entry.kind)
        throw NotFoundError(formatted("{} was dropped or renamed meanwhile", entry.name.to_string()));
      claim(to);
      rows_.rename(entry.name, to);
    });
  }

  std::string advice_when_missing() override {
    const std::set<std::string> names = rows_.catalog_names();
    if (names.empty() || names.contains(rows_.catalog_name())) return "";
    return formatted(". The database has nothing under the catalog name '{}', but has under: {}",
                     rows_.catalog_name(), join(std::vector(names.begin(), names.end()), ", "));
  }

 private:
  /// The rows join levels with dots, so such a name would be taken for another.
  static bool has_dot(const Namespace& name) {
    return std::ranges::any_of(name.levels,
                               [](const std::string& level) { return level.find('.') != std::string::npos; });
  }

  void require_namespace(const Namespace& name) {
    if (!find_namespace(name))
      throw NotFoundError(formatted("namespace {} does not exist", name.to_string()));
  }

  void change_properties(const Namespace& name, const Properties& updates,
                         const std::vector<std::string>& removals) {
    Properties properties = rows_.properties_of(name);
    for (const std::string& key : removals) properties.erase(key);
    properties = overlaid(std::move(properties), updates);
    properties[kExists] = "true";
    rows_.store_properties(name, properties);
  }

  void claim(const Identifier& name) {
    require_namespace(name.parent);
    if (const std::optional<CatalogEntry> entry = rows_.find(name)) throw_name_taken(*entry);
    // Other engines see the namespace, and go on seeing it, only if it has a row.
    if (rows_.properties_of(name.parent).empty()) change_properties(name.parent, {}, {});
  }

  void insert(const PointerSwap& swap) {
    claim(swap.from.name);
    if (swap.check_folder) swap.check_folder(rows_.all_entries());
    if (swap.table != nullptr) dropped_.erase_table(*swap.table, swap.metadata_location);
    rows_.insert({swap.from.name, swap.from.kind, swap.metadata_location});
  }

  bool erase_and(const CatalogEntry& entry, const std::function<void()>& also) {
    try {
      // A miss rolls back, since the server stores a request as done with any transaction that commits.
      rows_.transact([&] {
        if (!rows_.erase(entry)) throw_pointer_moved({.from = entry});
        also();
      });
      return true;
    } catch (const StaleBaseError&) {
      return false;
    }
  }

  void take(const DroppedEntry& dropped) {
    if (!dropped_.erase(dropped))
      throw NotFoundError(formatted("{} was undropped meanwhile", dropped.name.to_string()));
  }

  CatalogRows rows_;
  RunLog runs_;
  DroppedRows dropped_;
};

}  // namespace

std::unique_ptr<Metastore> make_sql_metastore(std::shared_ptr<Database> database, std::string catalog_name) {
  return std::make_unique<SqlMetastore>(std::move(database), std::move(catalog_name));
}

}  // namespace bergy::catalog
