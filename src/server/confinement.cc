#include "server/confinement.h"

#include <algorithm>
#include <mutex>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/storage/forwarding_file_io.h"
#include "bergy/storage/stores.h"
#include "catalog/dropped/dropped_store.h"
#include "server/http/exchange.h"

namespace bergy::server {
namespace {

/// Shows each location to a check first.
class CheckedFileIO final : public ForwardingFileIO {
 public:
  CheckedFileIO(const std::shared_ptr<FileIO>& io, std::function<void(const std::string&)> check)
      : ForwardingFileIO(io), io_(io), check_(std::move(check)) {}

  std::unique_ptr<InputFile> open(const std::string& location, std::optional<int64_t> size_hint) override {
    check_(location);
    return io_->open(location, size_hint);
  }
  std::unique_ptr<OutputFile> create(const std::string& location) override {
    check_(location);
    return io_->create(location);
  }
  void remove(const std::string& location) override { remove_all({&location, 1}); }
  void remove_all(std::span<const std::string> locations) override {
    for (const std::string& location : locations) check_(location);
    io_->remove_all(locations);
  }

 private:
  std::shared_ptr<FileIO> io_;
  std::function<void(const std::string&)> check_;
};

}  // namespace

Confinement::Confinement(const catalog::SqlCatalogParts& parts, const std::vector<std::string>& more_roots,
                         Metastore& metastore)
    : roots_(catalog::real_locations(more_roots)),
      metastore_(metastore),
      io_(std::make_shared<CheckedFileIO>(
          make_file_io(parts.properties),
          [this](const std::string& location) { check_inside_roots(location); })),
      claims_(parts.warehouse, [this](const std::string& file) { return read_folders(file); }) {
  roots_.push_back(Location::real(parts.warehouse));
  if (!parts.file.empty()) database_file_ = Location::real(parts.file);
}

std::vector<std::string> Confinement::roots() const {
  std::vector<std::string> roots;
  std::ranges::transform(roots_, std::back_inserter(roots), &Location::text);
  return roots;
}

void Confinement::check_inside_roots(const std::string& location) const {
  // Some object stores resolve dots in keys, and a relative path depends on where the server was started.
  const std::string path = (is_local(location) ? local_path(location) : location) + '/';
  const bool is_plain = path.find("/../") == std::string::npos && path.find("/./") == std::string::npos &&
                        !location.empty() && (!is_local(location) || path.starts_with('/'));
  const Location real = is_plain ? Location::real(location) : Location();
  const bool is_inside =
      std::ranges::any_of(roots_, [&](const Location& root) { return root.contains(real) && root != real; });
  // SQLite keeps its journal under the database's name with a suffix.
  if (!is_inside ||
      (database_file_ && (real.text().starts_with(database_file_->text()) || real.contains(*database_file_))))
    throw forbidden(
        formatted("{} is not inside this catalog's warehouse or its other allowed roots", location));
}

void Confinement::check_free(const Identifier& owner, const std::vector<std::string>& locations, Use use) {
  for (const std::string& location : locations) check_inside_roots(location);
  const std::vector<Location> taken = folders_of_others(owner);
  for (const std::string& location : locations) {
    const Location real = Location::real(location);
    if (real.overlaps_any(taken) || real.contains(roots_.back()))
      throw forbidden(formatted("{} overlaps the folder of another table or view", location));
  }
  if (use == Use::kRegistered) return;
  const std::vector<Location> wanted = catalog::real_locations(locations);
  for (const catalog::DroppedEntry& dropped : catalog::dropped_entries_in(metastore_, *io_, wanted)) {
    // Engines drop a table and create it again in the same place. The two then share the folder, and neither
    // deletes the other's files.
    if (dropped.name.parent == owner.parent && catalog::home_of(dropped.metadata_location) == wanted.front())
      continue;
    throw forbidden("that location overlaps " + catalog::describe_dropped_occupant(dropped));
  }
}

void Confinement::check_claims(const Identifier& name, const TableState& table) {
  // The pointer is in the database, so its folder needs no proof.
  const Location home = catalog::home_of(table.metadata_location);
  std::vector<std::string> elsewhere = folders_of(*table.metadata);
  std::erase_if(elsewhere, [&](const std::string& folder) { return home.contains(Location::real(folder)); });
  if (!elsewhere.empty()) check_free(name, elsewhere);
}

TableState Confinement::confined(const Identifier& name, TableState table) {
  struct Others {
    std::once_flag once;
    std::vector<Location> folders;
  };
  const auto check = [this, name, own = catalog::real_locations(folders_of(*table.metadata)),
                      others = std::make_shared<Others>()](const std::string& location) {
    const Location real = Location::real(location);
    if (real.overlaps_any(own)) return;
    std::call_once(others->once, [&] {
      others->folders = folders_of_others(name);
      for (const catalog::DroppedEntry& dropped : catalog::all_dropped_entries(metastore_))
        std::ranges::move(catalog::real_locations(dropped.folders), std::back_inserter(others->folders));
    });
    if (real.overlaps_any(others->folders))
      throw forbidden(formatted("{} lies in the folder of another table", location));
  };
  table.io = std::make_shared<CheckedFileIO>(io_, check);
  return table;
}

std::vector<Location> Confinement::folders_of_others(const Identifier& owner) {
  std::vector<Location> all;
  for (auto& [file, folders] : claims_.of(catalog::other_entries(metastore_, owner)))
    std::ranges::move(folders, std::back_inserter(all));
  return all;
}

std::vector<std::string> Confinement::read_folders(const std::string& metadata_file) const {
  try {
    return catalog::folders_in_file(*io_, metadata_file);
  } catch (const IoError&) {
    throw;
  } catch (const Error&) {
    // A damaged table must not stop all others from being created, and keeps its usual folder.
    return {catalog::folder_of_metadata_file(metadata_file)};
  }
}

}  // namespace bergy::server
