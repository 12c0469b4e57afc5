// Chooses the manifests that are worth merging, and commits their rewrite.
#include "maintain/rewrite/rewrite.h"

#include <algorithm>

#include "base/formatted.h"
#include "table/commit/snapshots/snapshot_writer.h"
#include "table/evolve/manifest_rewrite.h"
#include "table/scan/manifests.h"

namespace bergy::maintain {
namespace {

std::vector<size_t> clustering_of(const PartitionSpec& spec, const std::vector<std::string>& sort_by) {
  std::vector<size_t> positions;
  for (const std::string& name : sort_by) {
    const auto field = std::ranges::find(spec.fields, name, &PartitionField::name);
    if (field == spec.fields.end())
      throw InvalidInputError(formatted("partition spec {} has no field {}", spec.spec_id, name));
    positions.push_back(field - spec.fields.begin());
  }
  for (size_t position = 0; position < spec.fields.size(); ++position) positions.push_back(position);
  return positions;
}

/// Gives the number of new manifests.
int64_t commit_manifests(const Job& job, const TableState& table, std::vector<std::string> paths,
                         const std::vector<size_t>& clustering) {
  table::Transaction transaction = job.begin(table);
  table::rewrite_manifests(transaction, std::move(paths), clustering);
  const Snapshot staged = *transaction.state().metadata->current_snapshot();
  const int64_t added = std::ranges::count(load_manifests(transaction.state(), staged), staged.snapshot_id,
                                           &ManifestFile::added_snapshot_id);
  job.check_cancelled();
  transaction.commit();
  return added;
}

}  // namespace

RewriteResult rewrite_manifests(const Job& job, std::optional<int32_t> spec_id,
                                const std::vector<std::string>& sort_by, bool is_dry_run) {
  const TableState table = job.load();
  const TableMetadata& metadata = *table.metadata;
  const auto spec =
      std::ranges::find(metadata.specs, spec_id.value_or(metadata.default_spec_id), &PartitionSpec::spec_id);
  if (spec == metadata.specs.end())
    throw InvalidInputError(formatted("{} has no partition spec {}", table.name, *spec_id));
  const std::vector<size_t> clustering = clustering_of(*spec, sort_by);
  if (metadata.current_snapshot() == nullptr) return {};

  const table::Manifests all = load_manifests(table, *metadata.current_snapshot());
  RewriteResult result;
  std::vector<std::string> paths;
  for (const auto content : {ManifestContent::kData, ManifestContent::kDeletes}) {
    table::Manifests chosen = all;
    std::erase_if(chosen, [&](const auto& manifest) {
      return manifest.content != content || manifest.spec_id != spec->spec_id;
    });
    int64_t bytes = 0;
    for (const ManifestFile& manifest : chosen) bytes += manifest.length;
    const int64_t ideal = (bytes / table::manifest_target_size(metadata)) + 1;
    if (std::ssize(chosen) <= 1 && ideal == 1) continue;
    for (const ManifestFile& manifest : chosen) paths.push_back(manifest.path);
    result.rewritten_bytes += bytes;
    result.added_files += ideal;
  }
  result.rewritten_files = std::ssize(paths);
  if (is_dry_run || paths.empty()) return result;

  result.added_files = commit_manifests(job, table, std::move(paths), clustering);
  return result;
}

std::vector<ManifestFile> small_manifests(const TableMetadata& metadata,
                                          std::vector<ManifestFile> manifests) {
  const int64_t large_bytes = table::manifest_target_size(metadata) / 2;
  std::erase_if(manifests, [&](const ManifestFile& manifest) {
    return manifest.spec_id != metadata.default_spec_id || manifest.length >= large_bytes ||
           !manifest.may_have_live_files();
  });
  return manifests;
}

RewriteResult merge_small_manifests(const Job& job) {
  const TableState table = job.load();
  const TableMetadata& metadata = *table.metadata;
  RewriteResult result;
  std::vector<std::string> paths;
  for (const ManifestFile& manifest :
       small_manifests(metadata, table::load_manifests_if_any(table, metadata.current_snapshot()))) {
    paths.push_back(manifest.path);
    result.rewritten_bytes += manifest.length;
  }
  if (paths.size() < 2) return {};
  result.rewritten_files = std::ssize(paths);
  result.added_files = commit_manifests(job, table, std::move(paths), clustering_of(metadata.spec(), {}));
  return result;
}

}  // namespace bergy::maintain
