#include "maintain/cleanup/orphans.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "base/errors.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "catalog/metadata_files.h"
#include "catalog/ownership/named_files.h"
#include "catalog/ownership/table_folders.h"
#include "maintain/cleanup/deletion.h"
#include "maintain/cleanup/recent_states.h"
#include "table/locations.h"
#include "table/progress/listing.h"

namespace bergy::maintain {
namespace {

/// A partition's folder may start with an underscore too.
bool is_hidden_path(std::string_view relative) {
  return std::ranges::any_of(std::views::split(relative, '/'), [](const auto& part) {
    const std::string_view name(part.begin(), part.end());
    return (name.starts_with('.') || name.starts_with('_')) && name.find('=') == std::string_view::npos &&
           !table::progress::is_hidden_record_name(name);
  });
}

/// From the form of `equal_schemes` and `equal_authorities`, where a key lists several names with commas.
Properties one_name_each(const Properties& lists) {
  Properties single;
  for (const auto& [names, target] : lists) {
    for (const std::string& name : split(names, ',')) single[std::string(trim(name))] = trim(target);
  }
  return single;
}

/// Finds what belongs to others among the files of a listing.
class OtherTables {
 public:
  OtherTables(const TableState& table, Inventory& inventory, FileSet& needed)
      : table_(table), inventory_(inventory), needed_(needed) {}

  void look_at(const std::string& location) {
    if (!catalog::parse_metadata_file_name(file_name_of(location)) ||
        needed_.contains(inventory_.locate(location)))
      return;
    const Location home(catalog::folder_of_metadata_file(location));
    if (!home.contains(Location(table::metadata_folder(*table_.metadata)))) {
      folders_.insert(home);
      return;
    }
    TableState other;
    try {
      other = catalog::read_table("", location, table_.io);
    } catch (const CorruptFileError&) {
      if (names_another_table(location)) throw;
      return;  // A commit is writing it, or died doing so.
    } catch (const NotFoundError&) {
      return;
    }
    const bool is_same_table = other.metadata->table_uuid == table_.metadata->table_uuid;
    // A newer version of our own table is a failed commit, or another catalog's: there is no telling which.
    if (is_same_table && other.metadata->last_updated_ms <= table_.metadata->last_updated_ms) return;
    needed_.try_emplace(inventory_.locate(location), NamedFile{location, FileRole::kMetadata});
    TableState& newest = newest_[other.metadata->table_uuid];
    if (!newest.metadata || newest.metadata->last_updated_ms < other.metadata->last_updated_ms)
      newest = other;
  }

  void add_their_files() {
    for (const auto& [uuid, other] : newest_) {
      try {
        needed_.merge(inventory_.all_files(other));
      } catch (const NotFoundError&) {
        if (uuid != table_.metadata->table_uuid) throw;  // A commit that failed removes its manifests.
      }
    }
  }

  bool has_in_folder(const std::string& location) const {
    return std::ranges::any_of(
        folders_, [file = Location(location)](const Location& folder) { return folder.contains(file); });
  }

 private:
  bool names_another_table(const std::string& damaged_file) const {
    constexpr size_t kMemberBytes = 64;
    const std::string text = table_.io->read_all(damaged_file);
    const size_t member = text.find("\"table-uuid\"");
    return member != std::string::npos && member + kMemberBytes < text.size() &&
           text.find(table_.metadata->table_uuid, member) == std::string::npos;
  }

  const TableState& table_;
  Inventory& inventory_;
  FileSet& needed_;
  std::set<Location> folders_;
  std::map<std::string, TableState> newest_;
};

/// Takes the files that are needed, under any spelling, out of the listing.
void spare_needed(std::vector<ListedFile>& files, const FileSet& needed, Inventory& inventory,
                  const OrphanOptions& options) {
  const std::string mode = to_lower(options.prefix_mismatch_mode);
  const Properties schemes = one_name_each(options.equal_schemes);
  const Properties authorities = one_name_each(options.equal_authorities);
  const auto prefix_of = [&](const Location& location) {
    const std::string scheme =
        is_local(location.text()) ? "file" : string_property(schemes, location.scheme(), location.scheme());
    return scheme == "file"
               ? scheme
               : scheme + "://" + string_property(authorities, location.authority(), location.authority());
  };
  std::unordered_map<std::string_view, std::set<std::string>> prefixes;
  for (const auto& [location, file] : needed) prefixes[location.path()].insert(prefix_of(location));
  std::erase_if(files, [&](const ListedFile& file) {
    const Location location = inventory.locate(file.location);
    const auto known = prefixes.find(location.path());
    if (known == prefixes.end()) return false;
    if (known->second.contains(prefix_of(location))) return true;
    if (mode != "error") return mode == "ignore";
    throw InvalidInputError(
        formatted("nothing was deleted: the table has {} under {}. If that is the same place, give "
                  "equal_schemes or equal_authorities; "
                  "if not, prefix_mismatch_mode",
                  file.location, *known->second.begin()));
  });
}

void read_for_orphans(const TableState& table, const std::function<void()>& read) {
  try {
    read();
  } catch (const CancelledError&) {
    throw;
  } catch (const Error&) {
    rethrow_with_context(formatted("cannot find the orphans of {}, and nothing was deleted", table.name));
  }
}

/// An engine may expire snapshots and leave their files, which a reader who began before that still needs.
void spare_recently_needed(std::vector<ListedFile>& files, const Job& job, const TableState& table,
                           int64_t since_ms) {
  std::set<int64_t> seen;
  for (const auto& snapshot : table.metadata->snapshots) seen.insert(snapshot.id());
  std::set<std::string, std::less<>> names;
  for_each_version_since(job, table, since_ms, [&](TableState version, int64_t /*replaced_ms*/) {
    auto lost = std::make_shared<TableMetadata>(*version.metadata);
    std::erase_if(lost->snapshots, [&](const auto& snapshot) { return !seen.insert(snapshot.id()).second; });
    lost->metadata_log.clear();
    version.metadata = std::move(lost);
    catalog::for_each_file(version, catalog::Reach::kNeeded,
                           [&](const std::string& file) { names.emplace(file_name_of(file)); });
  });
  // A writer never uses a name twice, and names need no care for the spelling of folders.
  std::erase_if(files, [&](const ListedFile& file) { return names.contains(file_name_of(file.location)); });
}

void spare_unlisted(std::vector<ListedFile>& files, const std::vector<ListedFile>& candidates,
                    int64_t older_than_ms) {
  std::unordered_set<Location> listed;
  for (const ListedFile& candidate : candidates) {
    if (candidate.modified_ms < older_than_ms) listed.emplace(candidate.location);
  }
  std::erase_if(files, [&](const ListedFile& file) { return !listed.contains(Location(file.location)); });
}

}  // namespace

std::vector<ListedFile> unreferenced_files(const Job& job, const OrphanOptions& options) {
  const std::string mode = to_lower(options.prefix_mismatch_mode);
  if (mode != "error" && mode != "ignore" && mode != "delete")
    throw InvalidInputError("prefix_mismatch_mode must be ERROR, IGNORE or DELETE");
  TableState table = job.load();
  catalog::Ownership ownership = require_may_delete(job, table, "remove orphan files");
  const std::string folder = options.location.empty()
                                 ? std::string(without_trailing_slashes(table.metadata->location))
                                 : absolute_location(options.location);
  if (!ownership.holds_folder(folder))
    throw InvalidInputError(formatted("{} is not a folder of {}", folder, table.name));
  std::vector<ListedFile> files = table.io->list_tree(folder);
  std::erase_if(files, [&](const ListedFile& file) {
    return is_hidden_path(std::string_view(file.location).substr(folder.size()));
  });
  // Loaded after the listing, so that it knows every listed file that has been committed.
  const std::string uuid = table.metadata->table_uuid;
  if (table = job.load(); table.metadata->table_uuid != uuid)
    throw ConflictError(formatted("{} was replaced meanwhile", table.name));

  Inventory inventory(job);
  FileSet needed;
  OtherTables others(table, inventory, needed);
  read_for_orphans(table, [&] {
    needed = inventory.all_files(table);
    for (const ListedFile& file : files) {
      // An empty one is what a writer left when it died.
      if (file.size > 0) others.look_at(file.location);
    }
    others.add_their_files();
  });
  spare_needed(files, needed, inventory, options);
  std::erase_if(files, [&](const ListedFile& file) {
    return others.has_in_folder(file.location) || !ownership.holds(file.location);
  });
  if (files.empty()) return files;

  // Last, since it reads the metadata of every other table.
  FileSet theirs;
  read_for_orphans(table, [&] {
    for (const TableState& other : ownership.others_using(folder)) theirs.merge(inventory.all_files(other));
  });
  spare_needed(files, theirs, inventory, options);
  std::ranges::sort(files, {}, &ListedFile::location);
  return files;
}

std::vector<ListedFile> remove_orphan_files(const Job& job, const OrphanOptions& options,
                                            const std::vector<ListedFile>* candidates) {
  constexpr int64_t kSlackMs = 60'000;
  const int64_t limit = options.older_than_ms.value_or(now_ms() - kOrphanAgeMs);
  if (!options.dry_run && limit > now_ms() - kDayMs + kSlackMs) {
    throw InvalidInputError(
        "older_than must be at least a day ago, since the files of a running writer look like orphans");
  }
  std::vector<ListedFile> orphans = unreferenced_files(job, options);
  if (candidates != nullptr) spare_unlisted(orphans, *candidates, limit);
  const TableState table = job.load();
  catalog::Ownership ownership = require_may_delete(job, table, "remove orphan files");
  std::erase_if(orphans, [&](const ListedFile& file) {
    return file.modified_ms >= limit || file.modified_ms <= 0 || !ownership.owns_listed(file.location);
  });
  read_for_orphans(table, [&] {
    spare_used(orphans, ownership);
    if (!orphans.empty()) spare_recently_needed(orphans, job, table, limit);
  });
  std::vector<NamedFile> files;
  for (const ListedFile& orphan : orphans) files.push_back({orphan.location});
  if (!options.dry_run) delete_files(job, table, std::move(files));
  return orphans;
}

}  // namespace bergy::maintain
