#include "table/commit/snapshots/snapshot_producer.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "bergy/engine/staging.h"
#include "bergy/error.h"
#include "table/commit/snapshots/summary.h"
#include "table/commit/snapshots/totals.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

void check_file(const TableMetadata& metadata, const DataFile& file) {
  const int version = metadata.format_version;
  if (!file.is_data() && version == 1) {
    throw InvalidInputError("delete files need format version 2, and the table has version 1");
  }
  if (file.content == FileContent::kPositionDeletes && file.is_deletion_vector() != (version >= 3)) {
    throw InvalidInputError(formatted("the table has format version {}, which does not take {}", version,
                                      version >= 3 ? "position delete files" : "deletion vectors"));
  }
  const auto spec = std::ranges::find(metadata.specs, file.spec_id, &PartitionSpec::spec_id);
  if (spec == metadata.specs.end() || spec->fields.size() != file.partition.size()) {
    throw InvalidInputError(
        formatted("the partition of {} does not fit spec {} of the table", file.path, file.spec_id));
  }
}

bool has_wap_id(const SnapshotChange& change) {
  return !change.wap_id.empty() && change.wap_id != kStageWithoutId;
}

void check_change(const TableMetadata& metadata, const SnapshotChange& change) {
  if (has_wap_id(change) && !bool_property(metadata.properties, "write.wap.enabled", false)) {
    throw InvalidInputError(
        "to stage a write under a WAP id, set the table property write.wap.enabled to true");
  }
  std::unordered_set<std::string_view> paths(change.added_files.size());
  std::unordered_set<std::string_view> with_vectors;
  for (const DataFile& file : change.added_files) {
    check_file(metadata, file);
    if (!file.is_deletion_vector()) {
      if (!paths.insert(file.path).second) throw InvalidInputError(formatted("{} is added twice", file.path));
    } else if (!with_vectors.insert(file.referenced_data_file).second) {
      throw InvalidInputError(formatted("the vector of {} is added twice", file.referenced_data_file));
    }
  }
}

Manifests live_manifests(const Manifests& manifests, ManifestContent content) {
  Manifests chosen;
  std::ranges::copy_if(manifests, std::back_inserter(chosen), [&](const ManifestFile& manifest) {
    return manifest.content == content && manifest.may_have_live_files();
  });
  return chosen;
}

template <typename Item>
void append_to(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

}  // namespace

SnapshotProducer::SnapshotProducer(SnapshotChange change) : change_(std::move(change)) {
  if (change_.branch.empty()) change_.branch = kMainBranch;
  Properties& summary = change_.summary;
  summary.erase("operation");
  summary.erase(std::string(summary_keys::kProgress));
  if (!change_.idempotency_key.empty())
    summary[std::string(summary_keys::kIdempotencyKey)] = change_.idempotency_key;
  if (has_wap_id(change_)) summary[std::string(summary_keys::kWapId)] = change_.wap_id;
  if (change_.replace_partitions) summary[std::string(summary_keys::kReplacePartitions)] = "true";
}

std::string SnapshotProducer::description() const {
  constexpr std::array kWords = {"the append", "the delete", "the update", "the overwrite", "the rewrite"};
  return change_.description.empty() ? kWords.at(static_cast<size_t>(change_.intent)) : change_.description;
}

MetadataUpdates SnapshotProducer::apply(const Attempt& attempt) {
  const TableMetadata& metadata = *attempt.table.metadata;
  const Snapshot* parent = branch_head(metadata, change_.branch);
  const bool is_retry = conflicts_ != nullptr;
  if (!is_retry) conflicts_ = std::make_unique<ConflictDetector>(attempt, change_);
  if (!record_.compare(attempt)) {
    if (is_retry && work_ != nullptr) {
      warn(formatted("another writer has used the idempotency key '{}', so {} is not committed again",
                     change_.idempotency_key, description()));
    }
    work_.reset();
    return {};
  }
  check_change(metadata, change_);
  const std::shared_ptr<const Snapshot> snapshot = produce(attempt, parent, conflicts_->check(attempt));
  MetadataUpdates updates = writer_.updates_adding(snapshot);
  if (change_.wap_id.empty())
    updates.emplace_back(move_branch(metadata, change_.branch, writer_.snapshot_id()));
  record_.write(attempt, *snapshot, updates);
  return updates;
}

std::shared_ptr<const Snapshot> SnapshotProducer::produce(const Attempt& attempt, const Snapshot* parent,
                                                          const std::unordered_set<int64_t>& unseen) {
  const TableMetadata& metadata = *attempt.table.metadata;
  if (work_ == nullptr || work_->format_version != metadata.format_version) {
    work_ = std::make_unique<Work>(Work{.format_version = metadata.format_version,
                                        .added = writer_.write_added(attempt, change_.added_files),
                                        .removals = Removals(change_)});
  }
  const Manifests inherited = load_manifests_if_any(attempt.table, parent);
  const ManifestFilter::Result data =
      work_->removals.from_data(attempt, writer_, live_manifests(inherited, ManifestContent::kData), unseen);
  const ManifestFilter::Result deletes = work_->removals.from_deletes(
      attempt, writer_, live_manifests(inherited, ManifestContent::kDeletes), data);

  SummaryBuilder counts;
  for (const DataFile& file : change_.added_files) {
    counts.add(file);
    attempt.files.need(file.path);
  }
  Manifests manifests;
  for (const auto& [content, kept] :
       {std::pair(ManifestContent::kData, &data), {ManifestContent::kDeletes, &deletes}}) {
    for (const DataFile& file : kept->removed) counts.remove(file);
    Manifests unmerged = live_manifests(work_->added, content);
    append_to(unmerged, kept->manifests);
    append_to(manifests, work_->merger.merge(attempt, writer_, unmerged));
  }
  if (change_.intent == Intent::kRewrite && counts.added_records() > counts.removed_records()) {
    throw InvalidInputError(formatted("a rewrite cannot add {} rows in place of {}", counts.added_records(),
                                      counts.removed_records()));
  }
  Properties summary = change_.summary;
  if (record_.has_changes()) summary.emplace(summary_keys::kProgress, std::to_string(writer_.snapshot_id()));
  const Properties totals = totals_to_inherit(attempt.table, parent, inherited);
  counts.write(metadata, &totals, summary);
  return writer_.finish(attempt, parent, inherited, std::move(manifests), operation(!data.removed.empty()),
                        std::move(summary));
}

std::string SnapshotProducer::operation(bool removes_data) const {
  if (change_.intent == Intent::kRewrite) return "replace";
  if (change_.replace_partitions) return "overwrite";
  const bool adds_rows = std::ranges::any_of(change_.added_files, &DataFile::is_data);
  const bool deletes_rows = removes_data || change_.remove_matching ||
                            !std::ranges::all_of(change_.added_files, &DataFile::is_data);
  // A revert brings rows back by taking a delete file away, or by adding a data file at its old number.
  const auto is_old_data = [](const DataFile& file) {
    return file.is_data() && file.data_sequence_number.has_value();
  };
  const bool restores_rows = change_.intent == Intent::kOverwrite &&
                             (!std::ranges::all_of(change_.removed_files, &DataFile::is_data) ||
                              std::ranges::any_of(change_.added_files, is_old_data));
  if (restores_rows || (adds_rows && deletes_rows)) return "overwrite";
  return deletes_rows || (!adds_rows && change_.intent == Intent::kDelete) ? "delete" : "append";
}

}  // namespace bergy::table
