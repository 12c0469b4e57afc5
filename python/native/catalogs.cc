// Gives Python the catalogs, with their namespaces, tables and views.
#include <algorithm>

#include "bergy/engine/catalogs.h"
#include "bergy/engine/registry.h"
#include "bergy/tools/undrop.h"
#include "native/handles.h"
#include "native/values.h"
#include "sql/client/client.h"

namespace bergy::python {
namespace {

std::vector<Names> levels_of(const std::vector<Identifier>& identifiers) {
  std::vector<Names> all;
  all.reserve(identifiers.size());
  for (const Identifier& identifier : identifiers)
    all.emplace_back(identifier.parent.levels).push_back(identifier.name);
  return all;
}

std::pair<std::string, Properties> configured_catalog(const std::optional<std::string>& name,
                                                      const Properties& overrides, bool adopts_default) {
  CatalogOptions options = sql::choose_catalog(name, overrides, adopts_default);
  return {options.name, std::move(options.properties)};
}

TableDefinition definition_from(const std::string& schema,
                                const std::vector<PlainPartitionTerm>& partition_by,
                                const std::vector<PlainSortTerm>& sort_by, const Properties& properties,
                                const std::string& location) {
  TableDefinition definition{.schema = schema_from(schema),
                             .sort_by = sort_terms_from(sort_by),
                             .properties = properties,
                             .location = location};
  std::ranges::transform(partition_by, std::back_inserter(definition.partition_by), partition_term_from);
  return definition;
}

Table create_table(Catalog& catalog, const Names& name, const std::string& schema,
                   const std::vector<PlainPartitionTerm>& partition_by,
                   const std::vector<PlainSortTerm>& sort_by, const Properties& properties,
                   const std::string& location) {
  const TableDefinition definition = definition_from(schema, partition_by, sort_by, properties, location);
  return call([&] { return catalog.create_table(identifier_from(name), definition); });
}

TransactionPtr begin_table(Catalog& catalog, const Names& name, const std::string& schema,
                           const std::vector<PlainPartitionTerm>& partition_by,
                           const std::vector<PlainSortTerm>& sort_by, const Properties& properties,
                           const std::string& location, bool replaces) {
  const TableDefinition definition = definition_from(schema, partition_by, sort_by, properties, location);
  return std::make_shared<SharedTransaction>(call([&] {
    return replaces ? catalog.replace_table_transaction(identifier_from(name), definition)
                    : catalog.create_table_transaction(identifier_from(name), definition);
  }));
}

void commit_together(Catalog& catalog, const std::vector<TransactionPtr>& transactions) {
  call([&] {
    // In one order, so that two such commits cannot wait for each other.
    std::vector<TransactionPtr> ordered = transactions;
    std::ranges::sort(ordered);  // NOLINT(bugprone-nondeterministic-pointer-iteration-order)
    std::vector<std::unique_lock<std::recursive_mutex>> locks;
    std::vector<Transaction*> inner;
    for (size_t i = 0; i < ordered.size(); ++i) {
      locks.emplace_back(ordered[i]->mutex());
      inner.push_back(&transactions[i]->get());
    }
    catalog.commit_transactions(inner);
  });
}

Version version_from_json(const Catalog& catalog, const Names& name, const std::string& metadata) {
  return call([&] { return Version{state_for_worker(catalog, identifier_from(name), metadata)}; });
}

auto list_dropped(const Catalog& catalog, const Names& within) {
  std::vector<std::tuple<Names, std::string, int64_t, int64_t, std::string>> tables;
  for (const DroppedTable& table : call([&] { return list_dropped_tables(catalog, Namespace(within)); })) {
    tables.emplace_back(levels_of({table.name}).front(), table.id, table.dropped_at_ms, table.expires_at_ms,
                        table.metadata_location);
  }
  return tables;
}

/// Each query is its SQL and its dialect.
void create_view(Catalog& catalog, const Names& name, const std::string& schema,
                 const std::vector<std::pair<std::string, std::string>>& queries,
                 const Names& default_namespace, const std::string& default_catalog,
                 const Properties& properties) {
  ViewDefinition view{schema_from(schema), {}, Namespace(default_namespace), default_catalog, properties};
  for (const auto& [sql, dialect] : queries) view.queries.push_back({sql, dialect});
  call([&] { catalog.create_view(identifier_from(name), view); });
}

/// The location of its metadata file, and what that holds.
std::pair<std::string, std::string> load_view(const Catalog& catalog, const Names& name) {
  return call([&] {
    const RecordedView view = load_recorded_view(catalog, identifier_from(name));
    return std::pair(view.metadata_location, to_json(view.metadata));
  });
}

/// Binds a method that takes the name of one table or view.
template <auto kMethod>
auto by_name(Catalog& self, const Names& name) {
  return call([&] { return (self.*kMethod)(identifier_from(name)); });
}

template <auto kMethod>
auto by_namespace(Catalog& self, const Names& name) {
  return call([&] { return (self.*kMethod)(Namespace(name)); });
}

}  // namespace

void bind_catalogs(nb::module_& module) {
  module.def("configured_catalog", configured_catalog, nb::arg().none(), nb::arg(), nb::arg());
  module.def("split_name", [](const std::string& text) { return Namespace(text).levels; });
  module.def("catalog_type",
             [](const Properties& properties) { return catalog_type({.properties = properties}); });
  module.def("create_catalog_tables", [](const std::string& name, const Properties& properties) {
    call([&] { create_catalog_tables({.name = name, .properties = properties}); });
  });

  nb::class_<Catalog>(module, "Catalog")
      .def_static("open",
                  [](const std::string& name, const Properties& properties) {
                    return call([&] { return open_catalog({.name = name, .properties = properties}); });
                  })
      .def("list_namespaces",
           [](Catalog& self, const Names& parent) {
             std::vector<Names> all;
             for (Namespace& child : by_namespace<&Catalog::list_namespaces>(self, parent))
               all.push_back(std::move(child.levels));
             return all;
           })
      .def("namespace_exists", by_namespace<&Catalog::namespace_exists>)
      .def("drop_namespace", by_namespace<&Catalog::drop_namespace>)
      .def("namespace_properties", by_namespace<&Catalog::load_namespace_properties>)
      .def("create_namespace",
           [](Catalog& self, const Names& name, const Properties& properties) {
             call([&] { self.create_namespace(Namespace(name), properties); });
           })
      .def("update_namespace_properties",
           [](Catalog& self, const Names& name, const Properties& updates, const Names& removals) {
             call([&] { self.update_namespace_properties(Namespace(name), updates, removals); });
           })
      .def("list_tables",
           [](Catalog& self, const Names& parent) {
             return levels_of(by_namespace<&Catalog::list_tables>(self, parent));
           })
      .def("list_views",
           [](Catalog& self, const Names& parent) {
             return levels_of(by_namespace<&Catalog::list_views>(self, parent));
           })
      .def("table_exists", by_name<&Catalog::table_exists>)
      .def("view_exists", by_name<&Catalog::view_exists>)
      .def("load_table", by_name<&Catalog::load_table>)
      .def("drop_table", by_name<&Catalog::drop_table>)
      .def("purge_table", by_name<&Catalog::purge_table>)
      .def("list_dropped_tables", list_dropped)
      .def("undrop_table",
           [](Catalog& self, const Names& name, const std::string& id, const Names& new_name) {
             call([&] { undrop_table(self, identifier_from(name), {id, identifier_from(new_name)}); });
           })
      .def("drop_view", by_name<&Catalog::drop_view>)
      .def("register_table",
           [](Catalog& self, const Names& name, const std::string& location, bool replaces) {
             return call([&] {
               return replaces ? register_or_replace_table(self, identifier_from(name), location)
                               : self.register_table(identifier_from(name), location);
             });
           })
      .def("register_view",
           [](Catalog& self, const Names& name, const std::string& location) {
             call([&] { register_view(self, identifier_from(name), location); });
           })
      .def("create_view", create_view)
      .def("load_view", load_view)
      .def("records_default_namespace",
           [](const Catalog& self) { return call([&] { return records_default_namespace(self); }); })
      .def("rename_table",
           [](Catalog& self, const Names& from, const Names& to) {
             call([&] { self.rename_table(identifier_from(from), identifier_from(to)); });
           })
      .def("create_table", create_table)
      .def("begin_table", begin_table)
      .def("commit_together", commit_together)
      .def("version_from_json", version_from_json);

  nb::class_<Table>(module, "Table")
      .def_static("open",
                  [](const std::string& location, bool allow_moved_paths, const Properties& properties) {
                    return call([&] { return load_static_table(location, {allow_moved_paths, properties}); });
                  })
      .def("version", [](const Table& self) { return call([&] { return Version{state_of(self)}; }); })
      .def("refresh", [](Table& self) { call([&] { self.refresh(); }); })
      .def("transaction", [](Table& self) {
        return std::make_shared<SharedTransaction>(call([&] { return self.transaction(); }));
      });
}

}  // namespace bergy::python
