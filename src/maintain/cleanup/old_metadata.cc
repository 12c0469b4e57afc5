#include "maintain/cleanup/old_metadata.h"

#include <algorithm>

#include "base/files/paths.h"
#include "catalog/metadata_files.h"
#include "maintain/cleanup/deletion.h"
#include "table/properties.h"

namespace bergy::maintain {
namespace {

/// Other engines may keep several tables in one folder.
bool is_version_of(const TableState& table, const ListedFile& file) {
  constexpr int64_t kHeadBytes = 1024;
  const std::string& uuid = table.metadata->table_uuid;
  try {
    // Writers put the UUID near the start, which saves reading gigabytes.
    std::string head(std::min(file.size, kHeadBytes), '\0');
    table.io->open(file.location, file.size)->read_at(0, head);
    if (!uuid.empty() && head.find('"' + uuid + '"') != std::string::npos) return true;
  } catch (const NotFoundError&) {
    return false;
  }
  const auto version = catalog::read_table_if_whole(table.name, file.location, table.io);
  return version && !uuid.empty() && version->metadata->table_uuid == uuid;
}

}  // namespace

std::vector<ListedFile> remove_old_metadata(const Job& job, bool is_dry_run) {
  const TableState table = job.load();
  const Properties& properties = table.metadata->properties;
  if (!bool_property(properties, "write.metadata.delete-after-commit.enabled", true)) return {};
  catalog::Ownership ownership = require_may_delete(job, table, "remove old metadata files");
  int64_t first_kept =
      catalog::metadata_version(table.metadata_location) -
      std::max<int64_t>(1, integer_property(properties, "write.metadata.previous-versions-max", 100));
  for (const MetadataLogEntry& entry : table.metadata->metadata_log)
    first_kept = std::min(first_kept, catalog::metadata_version(entry.metadata_file));
  if (first_kept <= 0) return {};

  const std::string folder(parent_of(table.metadata_location));
  std::vector<ListedFile> files = table.io->list_tree(folder);
  std::erase_if(files, [&](const ListedFile& file) {
    job.check_cancelled();
    const auto name = catalog::parse_metadata_file_name(file_name_of(file.location));
    return !name || !name->version || *name->version >= first_kept || parent_of(file.location) != folder ||
           !ownership.owns_listed(file.location) || !is_version_of(table, file);
  });
  spare_used(files, ownership);
  std::ranges::sort(files, {}, &ListedFile::location);
  std::vector<NamedFile> named;
  for (const ListedFile& file : files) named.push_back({file.location, FileRole::kMetadata});
  if (!is_dry_run) delete_files(job, table, std::move(named));
  return files;
}

}  // namespace bergy::maintain
