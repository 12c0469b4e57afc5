// How Hive, and Glue after it, describe an Iceberg table. Only the metadata file is the truth.
#pragma once

#include <string>

#include "bergy/engine/metastore.h"

namespace bergy::catalog {

std::string hive_type(const Type& type);

/// From the parameters of a table there.
CatalogEntry hive_entry(Identifier name, const Properties& parameters);
/// The parameters after the swap, from those before.
Properties hive_parameters(Properties parameters, const PointerSwap& swap);

/// The one level of the name. Throws InvalidInputError, naming `service`, if it has more.
const std::string& database_name(const Namespace& name, std::string_view service);

/// A database's description and location are fields of their own, and Iceberg's namespace properties.
struct HiveDatabase {
  std::string description;
  std::string location;
  Properties parameters;

  static HiveDatabase from_properties(Properties properties);
  Properties to_properties() const;
  HiveDatabase changed(const Properties& updates, const std::vector<std::string>& removals) const;
};

}  // namespace bergy::catalog
