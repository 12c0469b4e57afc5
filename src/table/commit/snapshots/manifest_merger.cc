#include "table/commit/snapshots/manifest_merger.h"

#include <algorithm>
#include <ranges>

#include "base/runtime/parallel.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

/// Fills bins from the oldest end, so that the one that is not full holds the newest manifests.
std::vector<Manifests> pack(const Manifests& manifests, int64_t target_size) {
  std::vector<Manifests> bins;
  int64_t size = 0;
  for (const ManifestFile& manifest : manifests | std::views::reverse) {
    if (bins.empty() || size + manifest.length > target_size) {
      bins.emplace_back();
      size = 0;
    }
    bins.back().push_back(manifest);
    size += manifest.length;
  }
  for (Manifests& bin : bins) std::ranges::reverse(bin);
  std::ranges::reverse(bins);
  return bins;
}

std::vector<std::string> keys_of(const Manifests& manifests) {
  std::vector<std::string> keys;
  keys.reserve(manifests.size());
  for (const ManifestFile& manifest : manifests) keys.push_back(manifest_key(manifest));
  return keys;
}

/// Each bin becomes one manifest of the result.
std::vector<Manifests> choose_bins(const TableMetadata& metadata, const Manifests& manifests) {
  const int64_t min_count = integer_property(metadata.properties, "commit.manifest.min-count-to-merge", 100);
  std::map<int32_t, Manifests, std::greater<>> by_spec;
  for (const ManifestFile& manifest : manifests) by_spec[manifest.spec_id].push_back(manifest);
  std::vector<Manifests> bins;
  for (const auto& [spec_id, group] : by_spec) {
    for (Manifests& bin : pack(group, manifest_target_size(metadata))) {
      const bool may_grow = bin.front().path == manifests.front().path && std::ssize(bin) < min_count;
      if (!may_grow && can_rewrite_manifests(metadata, spec_id)) {
        bins.push_back(std::move(bin));
        continue;
      }
      for (ManifestFile& manifest : bin) bins.push_back({std::move(manifest)});
    }
  }
  return bins;
}

}  // namespace

bool can_rewrite_manifests(const TableMetadata& metadata, int32_t spec_id) {
  return std::ranges::none_of(metadata.partition_fields(metadata.spec(spec_id)),
                              [](const Field& field) { return field.type.kind() == TypeKind::kUnknown; });
}

Manifests ManifestMerger::merge(const Attempt& attempt, SnapshotWriter& writer, const Manifests& manifests) {
  const TableMetadata& metadata = *attempt.table.metadata;
  if (!bool_property(metadata.properties, "commit.manifest-merge.enabled", true)) return manifests;
  const std::vector<Manifests> bins = choose_bins(metadata, manifests);
  Manifests result(bins.size());
  std::vector<size_t> to_merge;
  for (size_t i = 0; i < bins.size(); ++i) {
    if (bins[i].size() == 1) {
      result[i] = bins[i].front();
    } else if (const auto done = merged_by_inputs_.find(keys_of(bins[i])); done != merged_by_inputs_.end()) {
      result[i] = done->second;
    } else {
      to_merge.push_back(i);
    }
  }
  parallel_for(to_merge.size(),
               [&](size_t i) { result[to_merge[i]] = writer.combine(attempt, bins[to_merge[i]]); });
  for (const size_t i : to_merge) merged_by_inputs_.emplace(keys_of(bins[i]), result[i]);
  return result;
}

}  // namespace bergy::table
