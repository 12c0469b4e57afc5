#include "catalog/metastore/placement.h"

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/text.h"
#include "bergy/error.h"
#include "catalog/folders.h"
#include "catalog/moved.h"

namespace bergy::catalog {

UsedFolders::UsedFolders(FileIO& io, std::vector<CatalogEntry> entries)
    : io_(io), entries_(std::move(entries)) {
  std::erase_if(entries_, [](const CatalogEntry& entry) {
    return folder_of_metadata_file(entry.metadata_location).empty();
  });
}

std::vector<std::string> UsedFolders::users_of(const std::string& folder) const {
  const std::string real = real_location(folder);
  std::vector<std::string> names;
  for (const CatalogEntry& entry : entries_) {
    const std::string& file = entry.metadata_location;
    if (!overlap(real, real_location(folder_of_metadata_file(file)))) continue;
    if (overlap(real, real_location(std::string(parent_of(file)))) || !lies_apart(io_, file))
      names.push_back(entry.name.to_string());
  }
  return names;
}

std::string choose_folder(FileIO& io, const UsedFolders& used, const std::string& warehouse,
                          const std::string& namespace_folder, const Identifier& name) {
  if (warehouse.empty() && namespace_folder.empty()) {
    throw InvalidInputError(
        formatted("cannot tell where to create {}; give the catalog a warehouse, or the namespace or the "
                  "table a location",
                  name.to_string()));
  }
  const std::string parent = namespace_folder.empty()
                                 ? formatted("{}/{}", warehouse, safe_folder_name(name.parent.to_string()))
                                 : absolute_location(namespace_folder);
  const std::string leaf = safe_folder_name(name.name);
  const std::string suffix = to_hex(random_bytes(4));
  const std::string usual = formatted("{}/{}", parent, leaf);
  const std::string unique = formatted("{}-{}", usual, suffix);
  // The last is for when a table has taken the namespace's own folder.
  for (const std::string& folder :
       {leaf == name.name ? usual : unique, unique,
        warehouse.empty() ? unique : formatted("{}/{}-{}", warehouse, leaf, suffix)}) {
    if (!io.exists(folder) && used.users_of(folder).empty() && !enclosing_table(io, folder)) return folder;
  }
  throw InvalidInputError(formatted("cannot create {}: the warehouse {} lies in the folder of a table",
                                    name.to_string(), warehouse));
}

std::string check_folder(FileIO& io, const UsedFolders& used, FolderClaims& claims,
                         const std::string& warehouse, const std::string& requested) {
  std::string folder = absolute_location(requested);
  const auto refuse = [&](const std::string& reason) {
    throw InvalidInputError(formatted("cannot create a table in {}: {}", folder, reason));
  };
  if (!warehouse.empty() && is_within(real_location(warehouse), real_location(folder)))
    refuse("that folder holds the warehouse");
  if (const std::vector<std::string> users = used.users_of(folder); !users.empty()) {
    refuse(formatted("it would share a folder with {}", users.front()));
  }
  if (const auto claimants = claims.claimants_of(folder, used.entries()); !claimants.empty())
    refuse(formatted("it would share a folder with {}", claimants.front().name.to_string()));
  std::optional<std::string> other = enclosing_table(io, real_location(folder));
  if (!other) other = enclosed_table(io, folder);
  if (other) {
    refuse(formatted("{} holds the files of another table; use that with register_table, or remove them",
                     *other));
  }
  return folder;
}

void check_data_folder(FileIO& io, std::vector<CatalogEntry> others, const std::string& folder) {
  const std::string real = real_location(folder);
  std::erase_if(others, [&](const CatalogEntry& entry) {
    return !is_within(real, real_location(folder_of_metadata_file(entry.metadata_location)));
  });
  if (const auto users = UsedFolders(io, std::move(others)).users_of(folder); !users.empty())
    throw InvalidInputError(
        formatted("write.data.path cannot be {}: that is in the folder of {}", folder, users.front()));
}

decltype(PointerSwap::check_folder) folder_check(FileIO& io, const Identifier& name,
                                                 const std::string& folder) {
  return [&io, name, folder](std::vector<CatalogEntry> entries) {
    for (const std::string& user : UsedFolders(io, std::move(entries)).users_of(folder)) {
      throw ConflictError(
          formatted("cannot create {}: {} took its folder {} meanwhile", name.to_string(), user, folder));
    }
  };
}

}  // namespace bergy::catalog
