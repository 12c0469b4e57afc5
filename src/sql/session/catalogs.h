// Routes each name to one of a session's catalogs, and remembers their answers for a statement.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "table/catalog.h"

namespace bergy::sql {

/// What SQL calls the catalog that a session starts in, as in `iceberg.sales.orders`.
inline constexpr std::string_view kCatalogAlias = "iceberg";

/// By name in lower case. Each is called when its catalog is first named.
using CatalogOpeners = std::map<std::string, std::function<std::shared_ptr<table::Catalog>()>>;

/// A session's catalogs as one. A name belongs to the current catalog, unless its first level names a catalog
/// and no namespace. Resolving a name asks the same questions many times, so answers are kept for one
/// statement.
class Catalogs final : public table::Catalog {
 public:
  Catalogs(std::shared_ptr<table::Catalog> first, CatalogOpeners others);

  std::vector<std::string> names() const;
  const std::string& current_name() const { return current_; }
  /// The catalog that this first level of a name stands for, if any.
  std::optional<std::string> named(const std::string& level);
  /// The catalog that holds it.
  std::string owner_of(const Namespace& name);
  void make_current(const std::string& name);
  bool can_commit_together(const Identifier& left, const Identifier& right);
  void begin_statement();
  /// For work that must see other writers' commits.
  void stop_remembering() { forget(false); }

  /// The table as of the one moment at which the running transaction sees its catalog, if that can give one.
  /// The first call fixes the moment, for the tables of `names` as in table::Catalog::moment.
  TableState load_at_moment(const Identifier& name, std::span<const std::string> names);
  void end_moment() { moments_.clear(); }

  const std::string& name() const override { return current_; }
  std::shared_ptr<FileIO> file_io() override { return member(current_).file_io(); }

  std::vector<Namespace> list_namespaces(const Namespace& parent) override;
  bool namespace_exists(const Namespace& name) override;
  void create_namespace(const Namespace& name, const Properties& properties) override;
  void drop_namespace(const Namespace& name) override;
  Properties namespace_properties(const Namespace& name) override;
  void update_namespace_properties(const Namespace& name, const Properties& updates,
                                   const std::vector<std::string>& removals) override;

  std::optional<Identifier> other_name_of(const Identifier& name, const TableState& table) override;
  table::Surroundings surroundings(const Identifier& name) override;
  std::vector<TableState> others_using(const Identifier& name, const std::string& folder) override;
  std::vector<Identifier> list_tables(const Namespace& parent) override;
  bool table_exists(const Identifier& name) override;
  std::optional<TableState> find_table(const Identifier& name, const TableState* known) override;
  table::Placement place(const Identifier& name, const std::string& requested_location,
                         const TableMetadata* draft) override;
  std::vector<TableState> commit(std::span<const table::TableCommit> commits) override;
  /// `can_commit_together` is asked as each change is staged.
  bool commits_several_tables() const override { return true; }
  TableState register_table(const Identifier& name, const std::string& metadata_location) override;
  void replace_metadata(const Identifier& name, const TableState& base, const TableMetadata& next) override;
  std::optional<table::HiveTable> find_hive_table(const Identifier& name) override;
  void set_hive_table_aside(const Identifier& name, const std::optional<Identifier>& to) override;
  void rename_table(const Identifier& from, const Identifier& to) override;
  void drop_table(const Identifier& name, bool purge) override;

  std::vector<Identifier> list_views(const Namespace& parent) override;
  std::optional<table::ViewState> find_view(const Identifier& name) override;
  void commit_view(const Identifier& name, const table::ViewState* base, const ViewMetadata& next) override;
  void rename_view(const Identifier& from, const Identifier& to) override;
  void drop_view(const Identifier& name) override;

  std::string advice_when_missing() override { return member(current_).advice_when_missing(); }

 private:
  /// A name as its own catalog spells it.
  struct Route {
    table::Catalog& catalog;
    Identifier name;
  };

  table::Catalog& member(const std::string& name);
  Route route(const Identifier& name);
  Route route(const Namespace& name) { return route({name, ""}); }
  /// From here to the end of the statement, every answer is fresh.
  template <typename Name>
  Route route_change(const Name& name) {
    forget(false);
    return route(name);
  }
  void forget(bool goes_on_remembering);
  Identifier in_same_catalog(const Identifier& from, const Identifier& to);
  std::vector<Identifier> list(const Namespace& parent,
                               std::vector<Identifier> (table::Catalog::*ask)(const Namespace&));
  template <typename Key, typename Answer, typename Ask>
  Answer remembered(std::map<Key, Answer>& answers, const Key& key, const Ask& ask);

  std::string first_;
  std::string current_;
  CatalogOpeners openers_;
  std::recursive_mutex mutex_;
  std::map<std::string, std::shared_ptr<table::Catalog>> members_;
  std::map<table::Catalog*, std::optional<table::Moment>> moments_;
  bool is_remembering_ = false;
  std::map<std::pair<table::Catalog*, Namespace>, bool> namespaces_;
  std::map<Identifier, std::optional<TableState>> tables_;
  std::map<Identifier, std::optional<table::ViewState>> views_;
};

}  // namespace bergy::sql
