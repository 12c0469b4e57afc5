// The rarer calls on a catalog: what kind it is, what it has on record, and its views' whole metadata.
#pragma once

#include <string>

#include "bergy/catalog.h"
#include "bergy/spec/view_metadata.h"

namespace bergy {

/// `sql`, `in-memory`, `directory`, `rest`, `glue` or `hive`. Nothing is opened. Throws UnsupportedError.
std::string catalog_type(const CatalogOptions& options);

/// Makes the two tables of a SQL catalog's database now, which otherwise its first write does.
void create_catalog_tables(const CatalogOptions& options);

/// Whether the namespace `default` has been created or used, so that other engines see it too.
bool records_default_namespace(const Catalog& catalog);

/// As Catalog::register_table, but a table of that name gives way, in one step. Its files stay.
Table register_or_replace_table(Catalog& catalog, const Identifier& name,
                                const std::string& metadata_location);

/// Gives a name to a view that exists in storage, by its metadata file.
void register_view(Catalog& catalog, const Identifier& name, const std::string& metadata_location);

struct RecordedView {
  std::string metadata_location;
  ViewMetadata metadata;
};
/// With all its versions. Throws NotFoundError.
RecordedView load_recorded_view(const Catalog& catalog, const Identifier& name);

}  // namespace bergy
