// Opens the public Catalog, and passes its calls on to the catalog behind it.
#include "bergy/catalog.h"

#include "api/access.h"
#include "api/handles.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/engine/catalogs.h"
#include "bergy/engine/configuration.h"
#include "bergy/engine/metastore.h"
#include "bergy/engine/registry.h"
#include "catalog/metadata_files.h"
#include "catalog/open.h"
#include "catalog/static_table.h"
#include "table/evolve/catalog_rules.h"
#include "table/policies.h"
#include "table/registry.h"
#include "table/views.h"

namespace bergy {
namespace {

/// The catalog that holds the name, and the name as that one spells it.
std::pair<table::Registry&, Identifier> registry_for(const Catalog& catalog, const Identifier& name) {
  const table::Catalog::Route route = api::internal(catalog)->route(name);
  return {dynamic_cast<table::Registry&>(route.catalog), route.name};
}

/// A table's folder stands for its newest metadata file.
std::string file_to_register(table::Catalog& catalog, const std::string& location) {
  if (location.ends_with(".json") || location.ends_with(".gz")) return location;
  const std::shared_ptr<FileIO> io = catalog.file_io();
  try {
    if (!io->exists(location + "/")) return location;
  } catch (const AccessDeniedError&) {
    return location;  // A REST catalog's server may be able to read what we cannot.
  }
  return catalog::load_static_table(location, false, io).metadata_location;
}

/// Holds a metadata file to the catalog's rules for new tables, unless it is a version of the one of that
/// name.
void check_registration(table::Catalog& catalogs, const Identifier& name, const std::string& file) {
  const auto [holder, inner] = catalogs.route(name);
  const Properties rules = holder.table_rules();
  if (table::with_catalog_rules(rules, {}).empty()) return;
  TableState arriving;
  try {
    arriving = catalog::read_table(name.to_string(), absolute_location(file), holder.file_io());
  } catch (const Error&) {
    if (holder.traits().is_remote)
      return;  // Only its server may be able to read the file, and must judge it.
    throw;
  }
  try {
    const std::optional<TableState> present = holder.find_table(inner, nullptr);
    if (present && table::keeps_its_key(*present->metadata, *arriving.metadata)) return;
  } catch (const catalog::UnreadableMetadataError&) {
    return;  // This is its repair.
  }
  table::check_arriving_table(rules, name, *arriving.metadata);
}

}  // namespace

Catalog open_catalog(const CatalogOptions& options) { return api::wrap(catalog::open(options)); }

Catalog open_catalog(const CatalogOptions& options, std::shared_ptr<FileIO> io) {
  return api::wrap(catalog::open(options, std::move(io)));
}

Catalog open_catalog(std::shared_ptr<Metastore> metastore, const CatalogOptions& options,
                     std::shared_ptr<FileIO> io) {
  return api::wrap(catalog::open(std::move(metastore), options, std::move(io)));
}

Catalog load_catalog(const std::string& name, const Properties& properties) {
  return open_catalog(CatalogConfiguration::load().options_for(name, properties));
}

std::shared_ptr<FileIO> file_io_of(const Catalog& catalog) { return api::internal(catalog)->file_io(); }

TableState state_for_worker(const Catalog& catalog, const Identifier& name, std::string metadata_json) {
  const auto [owner, inner] = api::internal(catalog)->route(name);
  // A table that a transaction is still creating is not in the catalog.
  const auto stored = owner.traits().is_remote ? owner.find_table(inner, nullptr) : std::nullopt;
  return {
      .name = name.to_string(),
      .metadata = std::make_shared<TableMetadata>(parse_table_metadata(std::move(metadata_json), "a task")),
      .io = stored ? stored->io : owner.file_io(),
      .rules = stored ? stored->rules : nullptr};
}

const std::string& Catalog::name() const { return impl_->catalog->name(); }

std::vector<Namespace> Catalog::list_namespaces(const Namespace& parent) const {
  return impl_->catalog->list_namespaces(parent);
}

bool Catalog::namespace_exists(const Namespace& name) const { return impl_->catalog->namespace_exists(name); }

void Catalog::create_namespace(const Namespace& name, const Properties& properties) {
  table::check_policies(properties);
  impl_->catalog->create_namespace(name, properties);
}

void Catalog::drop_namespace(const Namespace& name) { impl_->catalog->drop_namespace(name); }

Properties Catalog::load_namespace_properties(const Namespace& name) const {
  return impl_->catalog->namespace_properties(name);
}

void Catalog::update_namespace_properties(const Namespace& name, const Properties& updates,
                                          const std::vector<std::string>& removals) {
  table::check_policies(updates);
  impl_->catalog->update_namespace_properties(name, updates, removals);
}

std::vector<Identifier> Catalog::list_tables(const Namespace& parent) const {
  return impl_->catalog->list_tables(parent);
}

bool Catalog::table_exists(const Identifier& name) const { return impl_->catalog->table_exists(name); }

Table Catalog::load_table(const Identifier& name) const {
  return api::Access::make<Table>(impl_->catalog, name, impl_->catalog->load_table(name));
}

Table Catalog::create_table(const Identifier& name, const TableDefinition& definition) {
  return api::Access::make<Table>(impl_->catalog, name,
                                  table::Transaction::create_empty(impl_->catalog, name, definition));
}

Table Catalog::create_table_if_not_exists(const Identifier& name, const TableDefinition& definition) {
  try {
    return create_table(name, definition);
  } catch (const AlreadyExistsError&) {
    if (!table_exists(name)) throw;
    return load_table(name);
  }
}

Transaction Catalog::create_table_transaction(const Identifier& name, const TableDefinition& definition) {
  return api::wrap(table::Transaction::create(impl_->catalog, name, definition));
}

Transaction Catalog::replace_table_transaction(const Identifier& name, const TableDefinition& definition) {
  return api::wrap(table::Transaction::replace(impl_->catalog, name, definition));
}

Table Catalog::register_table(const Identifier& name, const std::string& metadata_location) {
  const std::string file = file_to_register(impl_->catalog->route(name).catalog, metadata_location);
  check_registration(*impl_->catalog, name, file);
  return api::Access::make<Table>(impl_->catalog, name, impl_->catalog->register_table(name, file));
}

Table register_or_replace_table(Catalog& catalog, const Identifier& name,
                                const std::string& metadata_location) {
  if (!catalog.table_exists(name)) return catalog.register_table(name, metadata_location);
  const auto [registry, inner] = registry_for(catalog, name);
  const std::string file = file_to_register(api::internal(catalog)->route(name).catalog, metadata_location);
  check_registration(*api::internal(catalog), name, file);
  return api::Access::make<Table>(api::internal(catalog), name, registry.register_over_table(inner, file));
}

bool records_default_namespace(const Catalog& catalog) {
  return registry_for(catalog, {default_namespace(), ""}).first.records_default_namespace();
}

void register_view(Catalog& catalog, const Identifier& name, const std::string& metadata_location) {
  const auto [registry, inner] = registry_for(catalog, name);
  registry.register_view(inner, metadata_location);
}

RecordedView load_recorded_view(const Catalog& catalog, const Identifier& name) {
  std::optional<table::ViewState> view = table::find_view(*api::internal(catalog), name);
  if (!view) throw NotFoundError(formatted("view {} does not exist", name.to_string()));
  return {std::move(view->metadata_location), std::move(view->metadata)};
}

void Catalog::rename_table(const Identifier& from, const Identifier& to) {
  impl_->catalog->rename_table(from, to);
}

void Catalog::drop_table(const Identifier& name) { impl_->catalog->drop_table(name, false); }

void Catalog::purge_table(const Identifier& name) { impl_->catalog->drop_table(name, true); }

void Catalog::commit_transactions(const std::vector<Transaction*>& transactions) {
  for (Transaction* transaction : transactions) {
    if (transaction == nullptr || api::internal(*transaction).catalog() != impl_->catalog) {
      throw InvalidInputError("only transactions that began in this catalog can commit through it");
    }
  }
  api::commit_together(transactions);
}

std::vector<Identifier> Catalog::list_views(const Namespace& parent) const {
  return table::list_views(*impl_->catalog, parent);
}

bool Catalog::view_exists(const Identifier& name) const {
  return table::find_view(*impl_->catalog, name).has_value();
}

ViewDefinition Catalog::load_view(const Identifier& name) const {
  return table::load_view(*impl_->catalog, name);
}

void Catalog::create_view(const Identifier& name, const ViewDefinition& definition) {
  table::create_view(*impl_->catalog, name, definition);
}

void Catalog::replace_view(const Identifier& name, const ViewDefinition& definition) {
  table::replace_view(*impl_->catalog, name, definition);
}

void Catalog::update_view_properties(const Identifier& name, const Properties& updates,
                                     const std::vector<std::string>& removals) {
  table::update_view_properties(*impl_->catalog, name, updates, removals);
}

void Catalog::rename_view(const Identifier& from, const Identifier& to) {
  impl_->catalog->views().rename_view(from, to);
}

void Catalog::drop_view(const Identifier& name) { impl_->catalog->views().drop_view(name); }

}  // namespace bergy
