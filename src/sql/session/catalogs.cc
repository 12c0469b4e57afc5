#include "sql/session/catalogs.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "catalog/moment.h"

namespace bergy::sql {

Catalogs::Catalogs(std::shared_ptr<table::Catalog> first, CatalogOpeners others)
    : openers_(std::move(others)) {
  // `default` always means the namespace.
  first_ = current_ =
      first->name() == table::kDefaultNamespace ? std::string(kCatalogAlias) : to_lower(first->name());
  // The alias gives way to a catalog that really has that name.
  if (first->name() == table::kDefaultNamespace) {
    while (openers_.contains(first_)) first_ += "_default";
    current_ = first_;
  }
  openers_.erase(std::string(table::kDefaultNamespace));
  openers_[first_] = [first = std::move(first)] { return first; };
}

std::vector<std::string> Catalogs::names() const {
  std::vector<std::string> names;
  for (const auto& [name, open] : openers_) names.push_back(name);
  return names;
}

table::Catalog& Catalogs::member(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<table::Catalog>& catalog = members_[name];
  if (!catalog) catalog = openers_.at(name)();
  return *catalog;
}

template <typename Key, typename Answer, typename Ask>
Answer Catalogs::remembered(std::map<Key, Answer>& answers, const Key& key, const Ask& ask) {
  const std::scoped_lock lock(mutex_);
  if (!is_remembering_) return ask();
  if (const auto known = answers.find(key); known != answers.end()) return known->second;
  return answers.emplace(key, ask()).first->second;
}

std::optional<std::string> Catalogs::named(const std::string& level) {
  std::string name = to_lower(level);
  if (name == kCatalogAlias && !openers_.contains(name)) name = first_;
  if (!openers_.contains(name)) return std::nullopt;
  table::Catalog& current = member(current_);
  const Namespace same(std::vector{level});
  if (remembered(namespaces_, std::pair(&current, same), [&] { return current.namespace_exists(same); }))
    return std::nullopt;
  return name;
}

std::string Catalogs::owner_of(const Namespace& name) {
  return name.levels.empty() ? current_ : named(name.levels.front()).value_or(current_);
}

Catalogs::Route Catalogs::route(const Identifier& name) {
  const std::string owner = owner_of(name.parent);
  Route route{member(owner), name};
  if (owner != current_) route.name.parent.levels.erase(route.name.parent.levels.begin());
  return route;
}

void Catalogs::make_current(const std::string& name) {
  member(name);
  current_ = name;
  begin_statement();
}

bool Catalogs::can_commit_together(const Identifier& left, const Identifier& right) {
  table::Catalog& catalog = route(left).catalog;
  return &catalog == &route(right).catalog && catalog.commits_several_tables();
}

void Catalogs::begin_statement() { forget(true); }

void Catalogs::forget(bool goes_on_remembering) {
  const std::scoped_lock lock(mutex_);
  is_remembering_ = goes_on_remembering;
  namespaces_.clear();
  tables_.clear();
  views_.clear();
}

std::vector<Namespace> Catalogs::list_namespaces(const Namespace& parent) {
  const auto [catalog, inner] = route(parent);
  std::vector<Namespace> names = catalog.list_namespaces(inner.parent);
  if (inner.parent != parent) {
    for (Namespace& name : names) name.levels.insert(name.levels.begin(), parent.levels.front());
  }
  return names;
}

bool Catalogs::namespace_exists(const Namespace& name) {
  const Route found = route(name);
  if (found.name.parent.levels.empty()) return !name.levels.empty();
  return remembered(namespaces_, std::pair(&found.catalog, found.name.parent),
                    [&] { return found.catalog.namespace_exists(found.name.parent); });
}

void Catalogs::create_namespace(const Namespace& name, const Properties& properties) {
  const auto [catalog, inner] = route_change(name);
  if (inner.parent.levels.empty() && !name.levels.empty())
    throw AlreadyExistsError(formatted("{} is the name of a catalog", name.to_string()));
  catalog.create_namespace(inner.parent, properties);
}

void Catalogs::drop_namespace(const Namespace& name) {
  const auto [catalog, inner] = route_change(name);
  catalog.drop_namespace(inner.parent);
}

Properties Catalogs::namespace_properties(const Namespace& name) {
  const auto [catalog, inner] = route(name);
  return catalog.namespace_properties(inner.parent);
}

void Catalogs::update_namespace_properties(const Namespace& name, const Properties& updates,
                                           const std::vector<std::string>& removals) {
  const auto [catalog, inner] = route_change(name);
  catalog.update_namespace_properties(inner.parent, updates, removals);
}

std::vector<Identifier> Catalogs::list(const Namespace& parent,
                                       std::vector<Identifier> (table::Catalog::*ask)(const Namespace&)) {
  const auto [catalog, inner] = route(parent);
  if (inner.parent.levels.empty() && !parent.levels.empty()) return {};
  std::vector<Identifier> names = (catalog.*ask)(inner.parent);
  for (Identifier& name : names) name.parent = parent;
  return names;
}

std::vector<Identifier> Catalogs::list_tables(const Namespace& parent) {
  return list(parent, &table::Catalog::list_tables);
}
std::vector<Identifier> Catalogs::list_views(const Namespace& parent) {
  return list(parent, &table::Catalog::list_views);
}

bool Catalogs::table_exists(const Identifier& name) {
  const auto [catalog, inner] = route(name);
  if (inner.parent.levels.empty()) return false;
  const std::scoped_lock lock(mutex_);
  // A table that is asked after is nearly always loaded next, and one request then serves both.
  if (is_remembering_ && catalog.is_remote()) {
    try {
      return find_table(name, nullptr).has_value();
    } catch (const CorruptFileError&) {
      // It can still be dropped.
    } catch (const UnsupportedError&) {
      // Likewise.
    }
  }
  return catalog.table_exists(inner);
}

std::optional<TableState> Catalogs::find_table(const Identifier& name, const TableState* known) {
  const auto ask = [&] {
    const auto [catalog, inner] = route(name);
    std::optional<TableState> table =
        inner.parent.levels.empty() ? std::nullopt : catalog.find_table(inner, known);
    if (table) table->name = name.to_string();
    return table;
  };
  return known != nullptr ? ask() : remembered(tables_, name, ask);
}

TableState Catalogs::load_at_moment(const Identifier& name, std::span<const std::string> names) {
  const auto [catalog, inner] = route(name);
  auto moment = moments_.find(&catalog);
  if (moment == moments_.end()) moment = moments_.emplace(&catalog, catalog.moment(names)).first;
  TableState current = load_table(name);
  return moment->second ? catalog::table_at(*moment->second, inner, std::move(current)) : current;
}

table::Placement Catalogs::place(const Identifier& name, const std::string& requested_location,
                                 const TableMetadata* draft) {
  const auto [catalog, inner] = route_change(name);
  return catalog.place(inner, requested_location, draft);
}

std::vector<TableState> Catalogs::commit(std::span<const table::TableCommit> commits) {
  table::Catalog& catalog = route_change(commits.front().name).catalog;
  std::vector<table::TableCommit> routed(commits.begin(), commits.end());
  for (table::TableCommit& commit : routed) commit.name = in_same_catalog(commits.front().name, commit.name);
  std::vector<TableState> tables = catalog.commit(routed);
  for (size_t i = 0; i < tables.size(); ++i) tables[i].name = commits[i].name.to_string();
  return tables;
}

Identifier Catalogs::in_same_catalog(const Identifier& from, const Identifier& to) {
  const auto [catalog, inner] = route(to);
  if (&catalog != &route(from).catalog)
    throw UnsupportedError(
        formatted("{} and {} are in different catalogs", from.to_string(), to.to_string()));
  return inner;
}

TableState Catalogs::register_table(const Identifier& name, const std::string& metadata_location) {
  const auto [catalog, inner] = route_change(name);
  return catalog.register_table(inner, metadata_location);
}

void Catalogs::replace_metadata(const Identifier& name, const TableState& base, const TableMetadata& next) {
  const auto [catalog, inner] = route_change(name);
  catalog.replace_metadata(inner, base, next);
}

std::optional<Identifier> Catalogs::other_name_of(const Identifier& name, const TableState& table) {
  const auto [catalog, inner] = route(name);
  return catalog.other_name_of(inner, table);
}

table::Surroundings Catalogs::surroundings(const Identifier& name) {
  const auto [catalog, inner] = route(name);
  return catalog.surroundings(inner);
}

std::vector<TableState> Catalogs::others_using(const Identifier& name, const std::string& folder) {
  const auto [catalog, inner] = route(name);
  return catalog.others_using(inner, folder);
}

std::optional<table::HiveTable> Catalogs::find_hive_table(const Identifier& name) {
  const auto [catalog, inner] = route(name);
  return catalog.find_hive_table(inner);
}

void Catalogs::set_hive_table_aside(const Identifier& name, const std::optional<Identifier>& to) {
  const auto [catalog, inner] = route_change(name);
  catalog.set_hive_table_aside(inner, to ? std::optional(in_same_catalog(name, *to)) : std::nullopt);
}

void Catalogs::rename_table(const Identifier& from, const Identifier& to) {
  const auto [catalog, inner] = route_change(from);
  catalog.rename_table(inner, in_same_catalog(from, to));
}

void Catalogs::drop_table(const Identifier& name, bool purge) {
  const auto [catalog, inner] = route_change(name);
  catalog.drop_table(inner, purge);
}

std::optional<table::ViewState> Catalogs::find_view(const Identifier& name) {
  return remembered(views_, name, [&] {
    const auto [catalog, inner] = route(name);
    return inner.parent.levels.empty() ? std::nullopt : catalog.find_view(inner);
  });
}

void Catalogs::commit_view(const Identifier& name, const table::ViewState* base, const ViewMetadata& next) {
  const auto [catalog, inner] = route_change(name);
  catalog.commit_view(inner, base, next);
}

void Catalogs::rename_view(const Identifier& from, const Identifier& to) {
  const auto [catalog, inner] = route_change(from);
  catalog.rename_view(inner, in_same_catalog(from, to));
}

void Catalogs::drop_view(const Identifier& name) {
  const auto [catalog, inner] = route_change(name);
  catalog.drop_view(inner);
}

}  // namespace bergy::sql
