// How Hive, and Glue after it, describe an Iceberg table. Only the metadata file is the truth.
#pragma once

#include <string>
#include <string_view>

#include "bergy/engine/metastore.h"

namespace bergy::catalog {

std::string hive_type(const Type& type);

/// From the parameters of a table there.
CatalogEntry hive_entry(Identifier name, const Properties& parameters);

/// The properties of the table or view after the swap, and before it.
const Properties& next_properties(const PointerSwap& swap);
const Properties& previous_properties(const PointerSwap& swap);

/// Whether the parameter tells the catalog what the entry is, so that no table property may set it.
bool is_reserved_parameter(std::string_view key);
/// Sets the pointer and the totals, and removes what the swap makes untrue. The rest is kept.
Properties pointer_parameters(Properties parameters, const PointerSwap& swap);

/// The comment that the catalog is to show, given the one that it has: the metadata's own if there is one,
/// none if the swap removes the metadata's, and otherwise whatever someone wrote into the catalog.
std::string merged_comment(std::string_view next, std::string_view previous, std::string_view in_catalog);
/// The comment of a column before the swap.
std::string_view previous_doc(const PointerSwap& swap, const Field& field);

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
