#include "table/commit/snapshots/manifest_filter.h"

#include <algorithm>

#include "base/runtime/parallel.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

/// The result has no manifest if nothing is removed.
ManifestFilter::Result filter_one(const Attempt& attempt, SnapshotWriter& writer,
                                  const ManifestFile& manifest, const RemovalRule& rule) {
  // Most manifests are not affected, and finding that out needs few statistics or none.
  std::vector<bool> is_removed;
  for_each_entry(attempt.table, manifest, {.stats_of = rule.stats_of}, [&](const ManifestEntry& entry) {
    is_removed.push_back(entry.is_live() && rule.removes(entry));
  });
  ManifestFilter::Result result;
  if (std::ranges::count(is_removed, true) == 0) return result;

  ManifestWriter rewritten = writer.begin_manifest(attempt, manifest.spec_id, manifest.content);
  size_t position = 0;
  for_each_entry(attempt.table, manifest, {}, [&](ManifestEntry& entry) {
    if (is_removed.at(position++)) {
      rewritten.add_deleted(entry.file);
      entry.file.stats.clear();
      result.removed.push_back(entry.file);
    } else if (entry.is_live()) {
      rewritten.add_existing(entry);
    }
  });
  result.manifests.push_back(writer.store(attempt, rewritten));
  return result;
}

}  // namespace

ManifestFilter::Result ManifestFilter::filter(const Attempt& attempt, SnapshotWriter& writer,
                                              const Manifests& manifests, const RemovalRule& rule) {
  std::vector<const ManifestFile*> unread;
  for (const ManifestFile& manifest : manifests) {
    if (!by_input_.contains(manifest_key(manifest)) && rule.may_apply(manifest)) unread.push_back(&manifest);
  }
  std::vector<Result> results(unread.size());
  parallel_for_files(attempt.table.metadata->location, unread.size(),
                     [&](size_t i) { results[i] = filter_one(attempt, writer, *unread[i], rule); });
  for (size_t i = 0; i < unread.size(); ++i)
    by_input_.emplace(manifest_key(*unread[i]), std::move(results[i]));

  Result all;
  for (const ManifestFile& manifest : manifests) {
    const auto found = by_input_.find(manifest_key(manifest));
    if (found == by_input_.end() || found->second.manifests.empty()) {
      all.manifests.push_back(manifest);
      continue;
    }
    all.manifests.push_back(found->second.manifests.front());
    all.removed.insert(all.removed.end(), found->second.removed.begin(), found->second.removed.end());
  }
  return all;
}

}  // namespace bergy::table
