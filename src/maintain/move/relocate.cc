// Makes a table whose folder was moved or copied name the files where they are now.
#include "maintain/move/copy.h"

#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "bergy/spec/transforms.h"
#include "catalog/moved.h"
#include "catalog/ownership/table_folders.h"
#include "maintain/move/mover.h"
#include "maintain/move/target_folder.h"
#include "table/dropped_tables.h"
#include "table/views.h"

namespace bergy::maintain {
namespace {

bool is_rewritten(FileRole role) {
  return role == FileRole::kPositionDeletes || role == FileRole::kManifest || role == FileRole::kManifestList;
}

std::string short_hash(std::string_view text) {
  return formatted("{:08x}", static_cast<uint32_t>(hash_bytes(text)));
}

/// The files are there already. Those that change get new names, so that the table is whole until the swap.
class RelocatedFolder final : public TargetFolder {
 public:
  RelocatedFolder(const TableState& table, std::shared_ptr<FileIO> io, std::string folder)
      : TargetFolder(table.metadata->location, std::move(io), std::move(folder)), table_(table) {}

  std::string target_of(const std::string& location, FileRole role) const override {
    std::string path = catalog::present_location(table_, location);
    if (!is_rewritten(role)) return path;
    const bool is_inside = Location(folder_).contains(Location(path));
    return formatted("{}/{}-{}", is_inside ? std::string(parent_of(path)) : folder_ + "/metadata",
                     short_hash(folder_), file_name_of(path));
  }

  void carry(const std::string& source, const std::string& target, FileRole /*role*/) override {
    // One that is not where it is named may lie in the folder, where it would pass for an orphan.
    if (Location(folder_).contains(Location(target)) ? !sizes_.contains(target) : !io_->exists(target))
      throw NotFoundError(formatted("the folder is not whole: it lacks {}", target));
    const std::scoped_lock lock(mutex_);
    const std::string& first = sources_.try_emplace(target, source).first->second;
    if (first != source && Location::real(first) != Location::real(source))
      throw InvalidInputError(formatted("cannot tell whether {} is {} or {}", target, first, source));
  }

 private:
  const TableState& table_;
  /// By target.
  std::unordered_map<std::string, std::string> sources_;
};

/// Rewrites the files that need it, and gives the metadata that names them. Nothing if the table is in place.
std::optional<TableMetadata> relocated(const Job& job, const TableState& table) {
  const std::shared_ptr<FileIO> io = catalog::io_if_moved(table);
  if (!io) return std::nullopt;
  const std::string location = catalog::folder_of_metadata_file(table.metadata_location);
  RelocatedFolder folder(table, io, location);
  Mover mover(job, table, folder);
  mover.move_snapshots([](const Snapshot&) { return false; });
  TableMetadata next =
      standing_alone(folder.with_progress_of(table, mover.moved_metadata(*table.metadata)), location);
  folder.sync();
  return next;
}

/// One that is not whole must not fail the work on the live tables. It stays as it is, and can be undropped.
std::optional<TableMetadata> relocated_if_whole(const Job& job, const TableState& dropped) {
  try {
    return relocated(job, dropped);
  } catch (const NotFoundError& error) {
    warn(formatted("the dropped table {} is not relocated: {}", dropped.name, error.what()));
    return std::nullopt;
  }
}

}  // namespace

bool relocate(const Job& job) {
  const TableState table = job.load();
  const std::optional<TableMetadata> next = relocated(job, table);
  if (next) job.catalog->replace_metadata(job.name, table, *next);
  return next.has_value();
}

int64_t relocate_catalog(const Job& job) {
  int64_t count = 0;
  for (const Namespace& parent : all_namespaces(*job.catalog)) {
    for (const Identifier& name : job.catalog->list_tables(parent))
      count += relocate({job.catalog, name, job.resources}) ? 1 : 0;
    for (const Identifier& name : table::list_views(*job.catalog, parent)) {
      const table::ViewState view = table::find_view(*job.catalog, name).value();
      // A view that was moved is loaded with its new location, so any commit stores that.
      if (!Location(view.metadata.location).contains(Location(view.metadata_location)))
        table::update_view_properties(*job.catalog, name, {}, {});
    }
  }
  if (table::DroppedTables* dropped = table::DroppedTables::of(job.catalog->route({}).catalog))
    count +=
        dropped->rewrite_dropped([&](const TableState& table) { return relocated_if_whole(job, table); });
  return count;
}

}  // namespace bergy::maintain
