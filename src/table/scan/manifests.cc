#include "table/scan/manifests.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/runtime/cancellation.h"
#include "base/runtime/parallel.h"
#include "bergy/error.h"
#include "format/encryption/gcm_stream.h"
#include "format/manifests/manifest_list.h"
#include "table/encryption/table_keys.h"
#include "table/scan/cut_lists.h"
#include "table/scan/doubtful_bounds.h"

namespace bergy::table {
namespace {

struct ManifestList {
  std::vector<ManifestFile> manifests;
  bool is_by_bergy = false;
};

ManifestList read_list(const TableState& table, const Snapshot& snapshot) {
  ManifestList list;
  if (snapshot.manifest_list.empty()) {
    for (const std::string& path : snapshot.manifests)
      list.manifests.push_back(describe_manifest(table.io->read_all(path), path, snapshot.snapshot_id));
    return list;
  }
  const std::string bytes = manifest_list_bytes(table, snapshot);
  list.manifests = read_manifest_list(bytes, snapshot.manifest_list);
  list.is_by_bergy = counts_its_manifests(bytes);
  // An encrypted list has proved its length.
  if (!list.is_by_bergy && !snapshot.key_id) check_list_is_whole(table, snapshot, list.manifests);
  return list;
}

}  // namespace

std::string manifest_list_bytes(const TableState& table, const Snapshot& snapshot) {
  std::string stored = table.io->read_all(snapshot.manifest_list);
  if (!snapshot.key_id) return stored;
  try {
    return decrypt_stream(list_key_of(table, snapshot), std::move(stored));
  } catch (const Error&) {
    rethrow_for_encrypted(*table.metadata, "the manifest list", snapshot.manifest_list);
  }
}

std::string manifest_bytes(const TableState& table, const ManifestFile& manifest) {
  std::string stored = table.io->read_all(manifest.path, manifest.length);
  try {
    if (const auto key = file_key_of(manifest.key_metadata, manifest.length))
      return decrypt_stream(*key, std::move(stored));
  } catch (const Error&) {
    rethrow_for_encrypted(*table.metadata, "the manifest", manifest.path);
  }
  return stored;
}

std::vector<ManifestFile> load_manifests_if_any(const TableState& table, const Snapshot* snapshot) {
  return snapshot != nullptr ? load_manifests(table, *snapshot) : std::vector<ManifestFile>();
}

void for_each_manifest(const TableState& table, const std::function<void(const ManifestFile&)>& visit) {
  std::set<std::string> seen;
  for (const auto& snapshot : table.metadata->snapshots) {
    throw_if_cancelled();
    for (const ManifestFile& manifest : load_manifests(table, *snapshot)) {
      if (seen.insert(manifest.path).second) visit(manifest);
    }
  }
}

std::vector<ManifestFile> load_stored_manifests(const TableState& table, const Snapshot& snapshot) {
  return read_list(table, snapshot).manifests;
}

void count_entries(const TableState& table, ManifestFile& manifest) {
  std::map<EntryStatus, int32_t> files;
  std::map<EntryStatus, int64_t> rows;
  for_each_entry(table, manifest, {.stats_of = std::vector<int32_t>()}, [&](const ManifestEntry& entry) {
    ++files[entry.status];
    rows[entry.status] += std::max<int64_t>(entry.file.record_count, 0);
  });
  manifest.added_files_count = files[EntryStatus::kAdded];
  manifest.existing_files_count = files[EntryStatus::kExisting];
  manifest.deleted_files_count = files[EntryStatus::kDeleted];
  manifest.added_rows_count = rows[EntryStatus::kAdded];
  manifest.existing_rows_count = rows[EntryStatus::kExisting];
  manifest.deleted_rows_count = rows[EntryStatus::kDeleted];
}

void for_each_stored_entry(const TableState& table, const ManifestFile& manifest,
                           const ManifestReadOptions& options,
                           const std::function<void(ManifestEntry&)>& visit) {
  read_manifest(manifest_bytes(table, manifest), manifest, *table.metadata, options, visit);
}

void for_each_entry_in(const TableState& table, const ManifestFile& manifest,
                       const ManifestReadOptions& options, const EntrySpan& span,
                       const VisitAtPosition& visit) {
  const std::set<int32_t> doubtful = fields_with_doubtful_bounds(*table.metadata);
  read_manifest_span(manifest_bytes(table, manifest), manifest, *table.metadata, options, span,
                     [&](ManifestEntry& entry, const EntryPosition& position) {
                       if (!doubtful.empty()) drop_bounds_if_imported(entry.file, doubtful);
                       visit(entry, position);
                     });
}

std::vector<ManifestFile> oldest_first(std::vector<ManifestFile> listed) {
  std::ranges::reverse(listed);
  return listed;
}

std::vector<ManifestEntry> read_entries(const TableState& table, std::span<const ManifestFile> manifests,
                                        const ManifestReadOptions& options,
                                        const std::function<bool(ManifestEntry&)>& is_wanted) {
  std::vector<std::vector<ManifestEntry>> parts(manifests.size());
  parallel_for_files(table.metadata->location, manifests.size(), [&](size_t i) {
    for_each_entry(table, manifests[i], options, [&](ManifestEntry& entry) {
      if (is_wanted(entry)) parts[i].push_back(entry);
    });
  });
  std::vector<ManifestEntry> entries;
  for (auto& part : parts) std::ranges::move(std::exchange(part, {}), std::back_inserter(entries));
  return entries;
}

std::vector<ManifestEntry> live_entries(const TableState& table, std::span<const ManifestFile> manifests,
                                        const ManifestReadOptions& options) {
  return read_entries(table, oldest_first({manifests.begin(), manifests.end()}), options,
                      &ManifestEntry::is_live);
}

}  // namespace bergy::table

namespace bergy {

std::vector<ManifestFile> load_manifests(const TableState& table, const Snapshot& snapshot) {
  table::ManifestList list = table::read_list(table, snapshot);
  // Scans skip a manifest without live files, and commits drop it, so another writer's word is not enough.
  std::vector<ManifestFile*> doubted;
  for (ManifestFile& manifest : list.manifests) {
    if (!manifest.may_have_live_files() && !(list.is_by_bergy && manifest.deleted_files_count > 0))
      doubted.push_back(&manifest);
  }
  parallel_for_files(table.metadata->location, doubted.size(), [&](size_t i) {
    try {
      table::count_entries(table, *doubted[i]);
    } catch (const NotFoundError&) {
      // Other engines never open it, so a table may have gone without it for long.
    }
  });
  return std::move(list.manifests);
}

void for_each_entry(const TableState& table, const ManifestFile& manifest, const ManifestReadOptions& options,
                    const std::function<void(ManifestEntry&)>& visit) {
  const std::set<int32_t> doubtful = table::fields_with_doubtful_bounds(*table.metadata);
  if (doubtful.empty()) return table::for_each_stored_entry(table, manifest, options, visit);
  table::for_each_stored_entry(table, manifest, options, [&](ManifestEntry& entry) {
    table::drop_bounds_if_imported(entry.file, doubtful);
    visit(entry);
  });
}

}  // namespace bergy
