#include "catalog/ownership/lenders.h"

#include <ranges>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/engine/errors.h"
#include "catalog/metadata_files.h"
#include "catalog/ownership/table_folders.h"
#include "catalog/ownership/written_files.h"
#include "table/properties.h"

namespace bergy::catalog {

void Lenders::require_safe_to_borrow(const std::string& location) {
  const std::string file = Location::real(location).text();
  const auto lender = table_around(std::string(parent_of(file)));
  if (!lender || lender->table_uuid == borrower_.metadata->table_uuid ||
      !bool_property(lender->properties, "gc.enabled", true) || !was_written_for(*lender, file))
    return;
  throw InvalidInputError(formatted(
      "cannot add {} to {}: it belongs to the Iceberg table in {}, which may delete it. Copy the rows with "
      "INSERT, or first set gc.enabled=false on that table",
      location, borrower_.name, lender->location));
}

std::shared_ptr<const TableMetadata> Lenders::table_around(const std::string& folder) {
  if (folder.size() <= 1 || folder.ends_with(":/")) return nullptr;
  if (const auto known = by_folder_.find(folder); known != by_folder_.end()) return known->second;
  const bool is_partition = file_name_of(folder).find('=') != std::string_view::npos;
  auto table = is_partition ? nullptr : table_in(folder);
  if (!table) table = table_around(std::string(parent_of(folder)));
  return by_folder_[folder] = table;
}

std::shared_ptr<const TableMetadata> Lenders::table_in(const std::string& folder) const {
  std::vector<MetadataFileName> files;
  try {
    files = list_metadata_files(*borrower_.io, folder + "/metadata");
  } catch (const AccessDeniedError&) {
    return nullptr;  // Credentials often reach no higher than the warehouse.
  }
  for (const MetadataFileName& file : files | std::views::reverse) {
    const std::string location = formatted("{}/metadata/{}", folder, file.name);
    if (const auto table = read_table_if_whole("", location, borrower_.io))
      return lies_apart(*borrower_.io, location) ? nullptr : table->metadata;
  }
  return nullptr;
}

}  // namespace bergy::catalog
