#include "maintain/erase/deletion_lists.h"

#include <algorithm>
#include <set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/random.h"
#include "bergy/engine/errors.h"
#include "catalog/metadata_files.h"
#include "maintain/cleanup/deletion.h"
#include "table/locations.h"

namespace bergy::maintain {
namespace {

constexpr std::string_view kListPrefix = "_erase-";

std::vector<std::string> read_deletion_list(const TableState& table, const std::string& list) {
  const JsonDocument document(table.io->read_all(list));
  std::vector<std::string> files;
  for (const Json item : document.root().items()) files.push_back(item.as_string());
  return files;
}

/// Only the directory catalog numbers its versions v1, v2 and so on. Gives the number below which they must
/// all go with `doomed`, or -1.
///
/// A writer there publishes the next number, and then makes sure that the version it started from still
/// exists. If not, the number may have been free only because it had been deleted, so the writer withdraws
/// its commit. That test is sound only if versions go oldest first: so those that have left the metadata log,
/// and are on no list, must go now too.
int64_t last_doomed_version(const std::set<std::string>& doomed, int64_t current) {
  int64_t last = -1;
  for (const std::string& file : doomed)
    last = std::max(last, catalog::sequential_version(file).value_or(-1));
  return std::min(last, current);
}

/// The writer of the current version may not yet have made that test, and would withdraw a good commit if we
/// deleted the version before it. It does not withdraw one that another commit has built on, so we add one.
void build_on_current_version(const Job& job, const TableState& table) {
  TableMetadata next = *table.metadata;
  next.metadata_log.push_back({next.last_updated_ms, table.metadata_location});  // Or it would be an orphan.
  try {
    job.catalog->replace_metadata(job.name, table, next);
  } catch (const StaleBaseError&) {  // NOLINT(bugprone-empty-catch): another writer has added one.
  }
}

}  // namespace

std::string new_deletion_list_location(const TableMetadata& metadata) {
  return formatted("{}/{}{}", table::metadata_folder(metadata), kListPrefix, random_uuid());
}

void write_deletion_list(const Job& job, const TableState& table, const std::string& list) {
  std::vector<std::string> files;
  for (const auto& [key, file] : Inventory(job).all_files(table)) files.push_back(file.location);
  try {
    table.io->publish_if_absent(list, JsonWriter().strings(files).finish());  // No run may see half of it.
  } catch (const CommitUnknownError& error) {
    throw IoError(error.what());  // The table has no new commit either way.
  }
}

int64_t delete_listed_files(const Job& job, const TableState& planned, catalog::Ownership& ownership,
                            const std::string& own_commit) {
  const std::string folder = table::metadata_folder(*planned.metadata);
  const std::vector<DirectoryEntry> entries = planned.io->list(folder);
  // Loaded after the listing. Otherwise a list could name files that are newer than this version, which would
  // then seem not to be needed.
  const TableState table = job.load();
  Inventory inventory(job);
  FileSet needed = inventory.all_files(table);
  // The log names earlier metadata files, but they go too: their summaries may have partition values.
  for (const MetadataLogEntry& entry : table.metadata->metadata_log)
    needed.erase(inventory.locate(entry.metadata_file));

  std::set<std::string> doomed;
  std::vector<NamedFile> lists;
  for (const DirectoryEntry& entry : entries) {
    if (!entry.name.starts_with(kListPrefix)) continue;
    const std::string list = formatted("{}/{}", folder, entry.name);
    const std::vector<std::string> listed = read_deletion_list(table, list);
    // The version that it lists is still current, so its run has yet to commit, and will need the list then.
    if (std::ranges::count(listed, table.metadata_location) > 0) continue;
    lists.push_back({list});
    for (const std::string& file : listed) {
      if (!needed.contains(inventory.locate(file)) && ownership.owns_named(file)) doomed.insert(file);
    }
  }
  if (lists.empty()) return 0;

  const int64_t current = catalog::sequential_version(table.metadata_location).value_or(-1);
  if (const int64_t last = last_doomed_version(doomed, current); last >= 0) {
    const bool dooms_base_of_current = last >= current - 1;
    if (dooms_base_of_current && table.metadata_location != own_commit) build_on_current_version(job, table);
    for (const DirectoryEntry& entry : entries) {
      if (const auto version = catalog::sequential_version(entry.name); version && *version < last)
        doomed.insert(formatted("{}/{}", folder, entry.name));
    }
  }
  std::vector<NamedFile> files;
  for (const std::string& file : doomed) files.push_back({file});
  spare_used(files, ownership, catalog::Ownership::Hidden::kCertain);
  delete_for_good(job, table, files);
  delete_for_good(job, table, lists);
  return std::ssize(files);
}

void delete_for_good(const Job& job, const TableState& table, const std::vector<NamedFile>& files) {
  delete_files(job, table, files);
  std::set<std::string> folders;
  for (const NamedFile& file : files) folders.insert(formatted("{}/", parent_of(file.location)));
  table.io->sync(std::vector(folders.begin(), folders.end()), table.metadata->location);
}

}  // namespace bergy::maintain
