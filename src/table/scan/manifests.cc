#include "table/scan/manifests.h"

#include <format>

#include "bergy/error.h"
#include "format/manifest_list.h"
#include "format/text.h"
#include "table/parallel.h"

namespace bergy::table {
namespace {

using format::ManifestContent;
using format::ManifestFile;

// An Avro file that is cut between blocks still parses, and the summary is the only record above the list.
void check_list_is_whole(const Snapshot& snapshot, const std::vector<ManifestFile>& manifests) {
  for (const ManifestContent content : {ManifestContent::kData, ManifestContent::kDeletes}) {
    const std::string_view key =
        content == ManifestContent::kData ? "total-data-files" : "total-delete-files";
    const auto total = snapshot.summary.find(key);
    if (total == snapshot.summary.end()) continue;
    int64_t listed = 0;
    for (const ManifestFile& manifest : manifests) {
      if (manifest.content != content) continue;
      if (!manifest.added_files_count || !manifest.existing_files_count) return;
      listed += int64_t{*manifest.added_files_count} + *manifest.existing_files_count;
    }
    if (listed < format::parse_integer(total->second).value_or(0)) {
      throw CorruptFileError(
          std::format("cannot read the manifest list {}: it accounts for {} files, but its snapshot records "
                      "{} as {}; it is "
                      "cut short",
                      snapshot.manifest_list, listed, total->second, key));
    }
  }
}

}  // namespace

std::vector<ManifestFile> load_manifests(const TableState& table, const Snapshot& snapshot) {
  if (snapshot.key_id || table.metadata->is_encrypted()) {
    throw UnsupportedError(
        std::format("{} is encrypted, and bergy does not read encrypted tables", table.name));
  }
  std::vector<ManifestFile> manifests;
  if (snapshot.manifest_list.empty()) {
    for (const std::string& path : snapshot.manifests) {
      manifests.push_back(format::describe_manifest(table.io->read_all(path), path, snapshot.snapshot_id));
    }
    return manifests;
  }
  manifests = format::read_manifest_list(table.io->read_all(snapshot.manifest_list), snapshot.manifest_list);
  check_list_is_whole(snapshot, manifests);
  return manifests;
}

void for_each_entry(const TableState& table, const ManifestFile& manifest,
                    const format::ManifestReadOptions& options,
                    const std::function<void(format::ManifestEntry&)>& visit) {
  if (manifest.key_metadata && !manifest.key_metadata->empty()) {
    throw UnsupportedError(
        std::format("the manifest {} is encrypted, and bergy does not read encrypted tables", manifest.path));
  }
  format::read_manifest(table.io->read_all(manifest.path, manifest.length), manifest, *table.metadata,
                        options, visit);
}

std::vector<format::ManifestEntry> live_entries(const TableState& table,
                                                std::span<const ManifestFile> manifests,
                                                const format::ManifestReadOptions& options) {
  std::vector<std::vector<format::ManifestEntry>> parts(manifests.size());
  parallel_for_files(table.metadata->location, manifests.size(), [&](size_t i) {
    for_each_entry(table, manifests[i], options, [&](const format::ManifestEntry& entry) {
      if (entry.is_live()) parts[manifests.size() - 1 - i].push_back(entry);
    });
  });
  std::vector<format::ManifestEntry> entries;
  for (auto& part : parts) std::ranges::move(std::exchange(part, {}), std::back_inserter(entries));
  return entries;
}

}  // namespace bergy::table
