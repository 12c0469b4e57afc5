#include "server/confinement.h"

#include <algorithm>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "bergy/engine/forwarding_file_io.h"
#include "bergy/engine/storage.h"
#include "catalog/moved.h"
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

bool overlaps_any(const std::string& real, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders,
                             [&](const std::string& folder) { return catalog::overlap(real, folder); });
}

std::vector<std::string> real_locations(std::vector<std::string> locations) {
  for (std::string& location : locations) location = catalog::real_location(location);
  return locations;
}

}  // namespace

Confinement::Confinement(const catalog::SqlCatalogParts& parts, const std::vector<std::string>& more_roots,
                         Metastore& pointers)
    : roots_(real_locations(more_roots)),
      database_file_(parts.file.empty() ? "" : catalog::real_location(parts.file)),
      pointers_(pointers),
      io_(std::make_shared<CheckedFileIO>(
          make_file_io(parts.properties),
          [this](const std::string& location) { check_inside_roots(location); })) {
  roots_.push_back(catalog::real_location(parts.warehouse));
}

void Confinement::check_inside_roots(const std::string& location) const {
  // Some object stores resolve dots in keys, and a relative path depends on where the server was started.
  const std::string path = (is_local(location) ? local_path(location) : location) + '/';
  const bool is_plain = path.find("/../") == std::string::npos && path.find("/./") == std::string::npos &&
                        !location.empty() && (!is_local(location) || path.starts_with('/'));
  const std::string real = is_plain ? catalog::real_location(location) : "";
  const bool is_inside = std::ranges::any_of(roots_, [&](const std::string& root) {
    return real.size() > root.size() && catalog::overlap(real, root);
  });
  // SQLite keeps its journal under the database's name with a suffix.
  if (!is_inside || (!database_file_.empty() &&
                     (real.starts_with(database_file_) || catalog::overlap(real, database_file_))))
    throw forbidden(
        formatted("{} is not inside this catalog's warehouse or its other allowed roots", location));
}

void Confinement::check_free(const Identifier& owner, const std::vector<std::string>& locations) {
  for (const std::string& location : locations) check_inside_roots(location);
  const std::vector<std::string> taken = folders_of_others(owner);
  for (const std::string& location : locations) {
    const std::string real = catalog::real_location(location);
    if (overlaps_any(real, taken) || is_within(roots_.back(), real))
      throw forbidden(formatted("{} overlaps the folder of another table or view", location));
  }
}

void Confinement::check_claims(const Identifier& name, const TableState& table) {
  // The pointer is in the database, so its folder needs no proof.
  const std::string home = catalog::real_location(catalog::folder_of_metadata_file(table.metadata_location));
  std::vector<std::string> elsewhere = folders_of(*table.metadata);
  std::erase_if(elsewhere, [&](const std::string& folder) {
    const std::string real = catalog::real_location(folder);
    return real == home || is_within(real, home);
  });
  if (!elsewhere.empty()) check_free(name, elsewhere);
}

TableState Confinement::confined(const Identifier& name, TableState table) {
  struct Others {
    std::once_flag once;
    std::vector<std::string> folders;
  };
  const auto check = [this, name, own = real_locations(folders_of(*table.metadata)),
                      others = std::make_shared<Others>()](const std::string& location) {
    const std::string real = catalog::real_location(location);
    if (overlaps_any(real, own)) return;
    std::call_once(others->once, [&] { others->folders = folders_of_others(name); });
    if (overlaps_any(real, others->folders))
      throw forbidden(formatted("{} lies in the folder of another table", location));
  };
  table.io = std::make_shared<CheckedFileIO>(io_, check);
  return table;
}

std::vector<std::string> Confinement::folders_of_others(const Identifier& owner) {
  const std::vector<CatalogEntry> entries = pointers_.neighbours(owner.parent);
  const std::optional<CatalogEntry> own = pointers_.find(owner);
  const std::scoped_lock lock(mutex_);
  std::map<std::string, std::vector<std::string>> current;
  std::vector<std::string> all;
  for (const CatalogEntry& entry : entries) {
    // The database's other catalogs may have the same name for another table.
    if (own && entry.name == owner && parent_of(entry.metadata_location) == parent_of(own->metadata_location))
      continue;
    const auto known = known_folders_.find(entry.metadata_location);
    const auto& folders = current[entry.metadata_location] =
        known != known_folders_.end() ? known->second : read_folders(entry);
    all.insert(all.end(), folders.begin(), folders.end());
  }
  known_folders_ = std::move(current);
  return all;
}

std::vector<std::string> Confinement::read_folders(const CatalogEntry& entry) const {
  const std::string& file = entry.metadata_location;
  try {
    return real_locations(catalog::folders_in_file(*io_, file));
  } catch (const IoError&) {
    throw;
  } catch (const Error&) {
    // A damaged table must not stop all others from being created, and keeps its usual folder.
    return real_locations({catalog::folder_of_metadata_file(file)});
  }
}

}  // namespace bergy::server
