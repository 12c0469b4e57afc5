#include "maintain/cleanup/deletion.h"

#include <algorithm>
#include <format>
#include <tuple>
#include "catalog/metadata_files.h"
#include "catalog/moved.h"
#include "table/commit/owned_files.h"
#include "table/properties.h"

namespace bergy::maintain {

catalog::OwnFolders require_may_delete(const Job& job, const table::TableState& table,
                                       std::string_view work) {
  catalog::require_not_moved(table);
  if (!table::bool_property(table.metadata->properties, "gc.enabled", true))
    throw InvalidInputError(std::format(
        "cannot {}: {} has gc.enabled=false, so other tables may use its files", work, table.name));
  if (!catalog::lies_at_its_location(table)) {
    throw InvalidInputError(std::format("cannot {}: {} is a copy that still names the files in {}", work,
                                        table.name, table.metadata->location));
  }
  if (const std::optional<Identifier> other = job.catalog->other_name_of(job.name, table)) {
    throw InvalidInputError(std::format("cannot {}: {} is also registered as {}, which uses the same files",
                                        work, table.name, other->to_string()));
  }
  try {
    return {table, job.catalog->surroundings(job.name)};
  } catch (const InvalidInputError& error) {
    throw InvalidInputError(std::format("cannot {}: {}", work, error.what()));
  }
}

void delete_files(const Job& job, const table::TableState& table, std::vector<NamedFile> files) {
  constexpr size_t kFilesAtOnce = 250;
  // The directory catalog takes a version's file as proof that no later version has been deleted.
  const auto versions = std::ranges::partition(
      files, [](const NamedFile& file) { return !catalog::sequential_version(file.location); });
  std::ranges::sort(versions, {},
                    [](const NamedFile& file) { return catalog::metadata_version(file.location); });
  for (const NamedFile& version : versions) table.io->remove(version.location);
  files.erase(versions.begin(), versions.end());

  std::ranges::sort(files, {}, [](const NamedFile& file) { return std::tie(file.role, file.location); });
  for_each_in_stage(
      job, table, "deleting files", (files.size() + kFilesAtOnce - 1) / kFilesAtOnce, [&](size_t batch) {
        std::vector<std::string> locations;
        for (size_t i = batch * kFilesAtOnce; i < std::min(files.size(), (batch + 1) * kFilesAtOnce); ++i)
          locations.push_back(files[i].location);
        table.io->remove_all(locations);
        table::remove_empty_folders(table, locations);
      });
}

}  // namespace bergy::maintain
