#include "maintain/cleanup/deletion.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <tuple>

#include "base/formatted.h"
#include "bergy/engine/errors.h"
#include "catalog/metadata_files.h"
#include "catalog/moved.h"
#include "catalog/ownership/registration.h"
#include "table/commit/owned_files.h"
#include "table/properties.h"

namespace bergy::maintain {

bool collects_garbage(const Job& job, const TableState& table) {
  return bool_property(table.metadata->properties, "gc.enabled", true) &&
         !catalog::find_registration(*job.catalog, job.name, *table.metadata);
}

catalog::Ownership require_may_delete(const Job& job, const TableState& table, std::string_view work) {
  catalog::require_not_moved(table);
  if (!bool_property(table.metadata->properties, "gc.enabled", true))
    throw InvalidInputError(
        formatted("cannot {}: {} has gc.enabled=false, so other tables may use its files", work, table.name));
  if (const auto reason = catalog::reason_to_keep_files(*job.catalog, job.name, table)) {
    throw InvalidInputError(formatted("cannot {}: {} {}{}{}", work, table.name, reason->fact,
                                      reason->way_out.empty() ? "" : ". ", reason->way_out));
  }
  try {
    return {*job.catalog, job.name, table};
  } catch (const InvalidInputError& error) {
    throw InvalidInputError(formatted("cannot {}: {}", work, error.what()));
  }
}

Deletion delete_where_allowed(const Job& job, const TableState& table, std::vector<NamedFile> files) {
  constexpr size_t kFilesAtOnce = 250;
  std::ranges::sort(files, {}, [](const NamedFile& file) { return std::tie(file.role, file.location); });
  Deletion deletion;
  std::mutex mutex;
  std::atomic<bool> was_denied = false;
  const auto note_refusal = [&] {
    const std::scoped_lock lock(mutex);
    if (!deletion.refusal) deletion.refusal = std::current_exception();
  };
  for_each_in_stage(job, table, "deleting files", (files.size() + kFilesAtOnce - 1) / kFilesAtOnce,
                    [&](size_t batch) {
                      if (was_denied) return;
                      const auto rest = std::span(files).subspan(batch * kFilesAtOnce);
                      const auto some = rest.first(std::min(kFilesAtOnce, rest.size()));
                      std::vector<std::string> locations;
                      for (const NamedFile& file : some) locations.push_back(file.location);
                      try {
                        table.io->remove_all(locations);
                        table::remove_empty_folders(table, locations);
                        const std::scoped_lock lock(mutex);
                        deletion.deleted.insert(deletion.deleted.end(), some.begin(), some.end());
                      } catch (const AccessDeniedError&) {
                        was_denied = true;
                        note_refusal();
                      } catch (const UnsupportedError&) {
                        note_refusal();  // The rest are tried too, since the store may tag what it keeps.
                      }
                    });
  return deletion;
}

void delete_files(const Job& job, const TableState& table, std::vector<NamedFile> files) {
  // The directory catalog takes a version's file as proof that no later version has been deleted.
  const auto versions = std::ranges::partition(
      files, [](const NamedFile& file) { return !catalog::sequential_version(file.location); });
  std::ranges::sort(versions, {},
                    [](const NamedFile& file) { return catalog::metadata_version(file.location); });
  for (const NamedFile& version : versions) table.io->remove(version.location);
  files.erase(versions.begin(), versions.end());
  if (const Deletion deletion = delete_where_allowed(job, table, std::move(files)); deletion.refusal)
    std::rethrow_exception(deletion.refusal);
}

}  // namespace bergy::maintain
