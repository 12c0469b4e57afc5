#include "table/commit/snapshots/snapshot_writer.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/formatted.h"
#include "base/random.h"
#include "base/runtime/parallel.h"
#include "format/encryption/gcm_stream.h"
#include "format/manifests/counts.h"
#include "format/manifests/manifest_list.h"
#include "table/commit/snapshots/last_write.h"
#include "table/commit/snapshots/summary.h"
#include "table/encryption/rules.h"
#include "table/encryption/table_keys.h"
#include "table/locations.h"
#include "table/progress/upkeep.h"
#include "table/properties.h"
#include "table/scan/manifests.h"

namespace bergy::table {
namespace {

/// Gives the file's key, with its stored length, if the table is encrypted.
std::optional<FileKey> write_owned(const Attempt& attempt, const std::string& location, std::string bytes) {
  std::optional<FileKey> key = new_file_key(attempt.table);
  if (key) {
    bytes = encrypt_stream(*key, bytes);
    key->file_length = std::ssize(bytes);
  }
  attempt.files.own(location);
  attempt.table.io->write_all(location, bytes);
  return key;
}

bool has_counts(const ManifestFile& manifest) {
  return manifest.added_files_count && manifest.existing_files_count && manifest.deleted_files_count &&
         manifest.added_rows_count && manifest.existing_rows_count && manifest.deleted_rows_count;
}

/// Items that may share a manifest.
template <typename Item>
struct Run {
  ManifestContent content{};
  int32_t spec_id = 0;
  std::vector<const Item*> items;
};

template <typename Item, typename FileOf>
std::vector<Run<Item>> runs_of(std::span<const Item> items, FileOf file_of, size_t longest) {
  std::map<std::pair<ManifestContent, int32_t>, std::vector<Run<Item>>> groups;
  for (const Item& item : items) {
    const DataFile& file = std::invoke(file_of, item);
    const ManifestContent content = file.is_data() ? ManifestContent::kData : ManifestContent::kDeletes;
    auto& runs = groups[{content, file.spec_id}];
    if (runs.empty() || runs.back().items.size() == longest) runs.push_back({content, file.spec_id});
    runs.back().items.push_back(&item);
  }
  std::vector<Run<Item>> runs;
  for (auto& [key, group] : groups) std::ranges::move(group, std::back_inserter(runs));
  return runs;
}

template <typename Item>
Manifests write_rolled(SnapshotWriter& writer, const Attempt& attempt, const std::vector<Run<Item>>& runs,
                       void (ManifestWriter::*add)(const Item&)) {
  const auto target_size = static_cast<size_t>(manifest_target_size(*attempt.table.metadata));
  std::vector<std::vector<ManifestWriter>> filled(runs.size());
  parallel_for(runs.size(), [&](size_t i) {
    for (const Item* item : runs[i].items) {
      if (filled[i].empty() || filled[i].back().size_in_bytes() >= target_size)
        filled[i].push_back(writer.begin_manifest(attempt, runs[i].spec_id, runs[i].content));
      (filled[i].back().*add)(*item);
    }
  });
  Manifests manifests;
  for (ManifestWriter& manifest : filled | std::views::join)
    manifests.push_back(writer.store(attempt, manifest));
  return manifests;
}

}  // namespace

SnapshotWriter::SnapshotWriter() : snapshot_id_(random_id()), commit_uuid_(random_uuid()) {}

ManifestWriter SnapshotWriter::begin_manifest(const Attempt& attempt, int32_t spec_id,
                                              ManifestContent content) const {
  return {*attempt.table.metadata, spec_id, content, snapshot_id_};
}

ManifestFile SnapshotWriter::store(const Attempt& attempt, ManifestWriter& manifest) {
  EncodedManifest encoded = manifest.finish(
      formatted("{}/{}-m{}.avro", metadata_folder(*attempt.table.metadata), commit_uuid_, manifest_count_++));
  if (const auto key = write_owned(attempt, encoded.manifest.path, std::move(encoded.bytes))) {
    encoded.manifest.length = key->file_length.value_or(0);
    encoded.manifest.key_metadata = key->encode();
  }
  return std::move(encoded.manifest);
}

Manifests SnapshotWriter::write_added(const Attempt& attempt, std::span<const DataFile> files) {
  for (const DataFile& file : files) check_new_file_key(*attempt.table.metadata, file);
  // As in Java, a large commit is shared among the cores, at the price of a few more manifests.
  constexpr size_t kFewestFilesForACore = 10'000;
  const size_t cores = std::clamp<size_t>(files.size() / kFewestFilesForACore, 1, available_threads());
  return write_rolled(*this, attempt, runs_of(files, std::identity(), (files.size() + cores - 1) / cores),
                      &ManifestWriter::add);
}

Manifests SnapshotWriter::write_existing(const Attempt& attempt, std::span<const ManifestEntry> entries) {
  return write_rolled(*this, attempt, runs_of(entries, &ManifestEntry::file, entries.size()),
                      &ManifestWriter::add_existing);
}

ManifestFile SnapshotWriter::combine(const Attempt& attempt, std::span<const ManifestFile> manifests) {
  ManifestWriter combined = begin_manifest(attempt, manifests.front().spec_id, manifests.front().content);
  for (const ManifestFile& manifest : manifests) {
    for_each_entry(attempt.table, manifest, {}, [&](ManifestEntry& entry) {
      const bool is_ours = entry.snapshot_id == snapshot_id_;
      if (!entry.is_live()) {
        if (is_ours) combined.add_deleted(entry.file);
      } else if (!is_ours) {
        combined.add_existing(entry);
      } else {
        // What our entries inherit is not known until the commit, and differs between attempts.
        auto& data_sequence_number = entry.file.data_sequence_number;
        if (data_sequence_number == kUnassignedSequenceNumber) data_sequence_number.reset();
        entry.file.file_sequence_number.reset();
        combined.add(entry.file);
      }
    });
  }
  return store(attempt, combined);
}

std::shared_ptr<const Snapshot> SnapshotWriter::finish(const Attempt& attempt, const Snapshot* parent,
                                                       const Manifests& inherited, Manifests manifests,
                                                       std::string operation, Properties summary) {
  const TableMetadata& metadata = *attempt.table.metadata;
  for (ManifestFile& manifest : manifests) {
    // Version 1 left the counts optional. And one that is too low would have row ids given out twice.
    const bool inherits_without_row_ids = metadata.format_version >= 3 && !manifest.first_row_id &&
                                          manifest.content == ManifestContent::kData &&
                                          manifest.added_snapshot_id != snapshot_id_;
    if (!has_counts(manifest) || inherits_without_row_ids) count_entries(attempt.table, manifest);
    attempt.files.need(manifest.path);
  }
  const auto created = std::ranges::count(manifests, snapshot_id_, &ManifestFile::added_snapshot_id);
  const auto kept = std::ssize(manifests) - created;
  const auto live_before = std::ranges::count_if(inherited, &ManifestFile::may_have_live_files);
  summary["manifests-created"] = std::to_string(created);
  summary["manifests-kept"] = std::to_string(kept);
  summary["manifests-replaced"] = std::to_string(live_before - kept);
  if (!summary.contains(summary_keys::kProgress)) progress::inherit_record(attempt.table, parent, summary);
  auto snapshot = std::make_shared<Snapshot>(Snapshot{
      .snapshot_id = snapshot_id_,
      .parent_snapshot_id = parent != nullptr ? std::optional(parent->snapshot_id) : std::nullopt,
      .sequence_number = metadata.format_version == 1
                             ? 0
                             : checked_sum(metadata.last_sequence_number, 1, "the table's sequence numbers"),
      .timestamp_ms = next_timestamp_ms(metadata),
      .operation = std::move(operation),
      .summary = std::move(summary),
      .manifest_list = formatted("{}/snap-{}-{}-{}.avro", metadata_folder(metadata), snapshot_id_,
                                 ++list_count_, commit_uuid_),
      .schema_id = metadata.current_schema_id,
  });
  inherit_last_write(metadata, parent, *snapshot);
  const auto key = write_owned(attempt, snapshot->manifest_list,
                               write_manifest_list(metadata, *snapshot, std::move(manifests)));
  key_updates_.clear();
  if (key) snapshot->key_id = add_list_key(attempt.table, *key, key_updates_);
  attempt.files.need(snapshot->manifest_list);
  return snapshot;
}

MetadataUpdates SnapshotWriter::updates_adding(std::shared_ptr<const Snapshot> snapshot) const {
  MetadataUpdates updates = key_updates_;
  updates.emplace_back(update::AddSnapshot{std::move(snapshot)});
  return updates;
}

std::string manifest_key(const ManifestFile& manifest) {
  return formatted("{} {} {}", manifest.path, manifest.sequence_number, manifest.first_row_id.value_or(-1));
}

int64_t manifest_target_size(const TableMetadata& metadata) {
  return integer_property(metadata.properties, "commit.manifest.target-size-bytes", int64_t{8} << 20, 1);
}

update::SetSnapshotRef move_branch(const TableMetadata& metadata, std::string_view branch,
                                   int64_t snapshot_id) {
  const auto found = metadata.refs.find(branch);
  SnapshotRef ref = found != metadata.refs.end() ? found->second : SnapshotRef{};
  ref.snapshot_id = snapshot_id;
  return {.name = std::string(branch), .ref = ref};
}

}  // namespace bergy::table
