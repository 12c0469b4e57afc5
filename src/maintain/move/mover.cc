#include "maintain/move/mover.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>

#include "base/errors.h"
#include "base/text.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "data/encrypted_files.h"
#include "data/read/file_rows.h"
#include "data/write/rolling_writer.h"
#include "format/avro/record_editor.h"
#include "format/encryption/gcm_stream.h"
#include "format/puffin/puffin.h"
#include "maintain/rewrite/rewrite_rows.h"
#include "rows/write/delete_files.h"
#include "table/encryption/table_keys.h"
#include "table/scan/manifests.h"
#include "table/statistics_files.h"

namespace bergy::maintain {
namespace {

/// The specification's field ids.
enum MovedField : int32_t {
  kFilePath = 100,
  kFileSize = 104,
  kLowerBounds = 125,
  kUpperBounds = 128,
  kFileKey = 131,
  kSplitOffsets = 132,
  kContent = 134,
  kReferencedFile = 143,
  kManifestPath = 500,
  kManifestLength = 501,
  kManifestKey = 519
};

class StringOutput final : public OutputFile {
 public:
  explicit StringOutput(std::string& bytes) : bytes_(bytes) {}
  void write(std::string_view more) override { bytes_ += more; }
  void close() override {}

 private:
  std::string& bytes_;
};

/// An encrypted file's size is also in its key.
void set_file_size(avro::RecordEditor& record, MovedField size_field, MovedField key_field, int64_t size) {
  record.set_number(size_field, size);
  if (const auto key = record.text(key_field); key && !key->empty())
    record.set_text(key_field, with_file_length(*key, size));
}

std::string encrypted_again(const std::optional<FileKey>& key, std::string bytes) {
  return key ? encrypt_stream(*key, bytes) : std::move(bytes);
}

}  // namespace

int64_t Mover::move_snapshots(const std::function<bool(const Snapshot&)>& is_skipped) {
  std::vector<const Snapshot*> snapshots;
  for (const auto& snapshot : table_.metadata->snapshots) {
    if (!is_skipped(*snapshot)) snapshots.push_back(snapshot.get());
  }
  std::map<std::string, ManifestFile> by_path;
  for_each_in_stage(job_, table_, "reading manifest lists", snapshots.size(), [&](size_t i) {
    const std::vector<ManifestFile> listed = load_manifests(table_, *snapshots[i]);
    const std::scoped_lock lock(mutex_);
    for (const ManifestFile& manifest : listed) by_path.try_emplace(manifest.path, manifest);
  });
  std::vector<ManifestFile> manifests;
  for (const auto& [path, manifest] : by_path) manifests.push_back(manifest);
  // The files of entries that are deleted may be gone.
  std::map<std::string, DataFile> live;
  for_each_in_stage(job_, table_, "reading manifests", manifests.size(), [&](size_t i) {
    for_each_entry(table_, manifests[i], {std::vector<int32_t>()}, [&](const ManifestEntry& entry) {
      const std::scoped_lock lock(mutex_);
      if (entry.is_live()) live.try_emplace(entry.file.path, entry.file);
    });
  });
  std::vector<const DataFile*> files;
  for (const auto& [path, file] : live) files.push_back(&file);

  for_each_in_stage(job_, table_, "copying files", files.size(), [&](size_t i) {
    const DataFile& file = *files[i];
    const auto role = static_cast<FileRole>(file.content);
    if (role == FileRole::kPositionDeletes) {
      move_delete_file(file);
    } else {
      destination_.carry(file.path, destination_.target_of(file.path, role), role);
    }
  });
  for_each_in_stage(job_, table_, "rewriting manifests", manifests.size(),
                    [&](size_t i) { move_manifest(manifests[i]); });
  for_each_in_stage(job_, table_, "rewriting manifest lists", snapshots.size(), [&](size_t i) {
    if (!snapshots[i]->manifest_list.empty()) move_manifest_list(*snapshots[i]);
  });
  return std::ssize(snapshots);
}

void Mover::store(const std::string& source, FileRole role, const std::function<std::string()>& rewrite) {
  const std::string target = destination_.target_of(source, role);
  std::optional<int64_t> size = destination_.stored_size(target);
  if (!size) {
    try {
      const std::string bytes = rewrite();
      destination_.store(source, target, role, bytes);
      size = std::ssize(bytes);
    } catch (const Error&) {
      rethrow_with_context("cannot rewrite " + source);
    }
  }
  const std::scoped_lock lock(mutex_);
  new_sizes_[source] = *size;
}

std::optional<int64_t> Mover::new_size(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  return new_sizes_.contains(source) ? std::optional(new_sizes_.at(source)) : std::nullopt;
}

void Mover::move_delete_file(const DataFile& file) {
  store(file.path, FileRole::kPositionDeletes, [&] {
    std::string bytes;
    auto output = data::with_key_of(file, std::unique_ptr<OutputFile>(std::make_unique<StringOutput>(bytes)));
    if (!file.is_deletion_vector()) {
      rewrite_positions(file, std::move(output));
      return bytes;
    }
    const std::shared_ptr<InputFile> input = data::open_input(ScanContext(table_), file);
    std::string puffin(input->size(), '\0');
    input->read_at(0, puffin);
    output->write(with_moved_references(
        puffin, [&](const std::string& path) { return destination_.target_of(path, FileRole::kData); }));
    output->close();
    return bytes;
  });
}

void Mover::rewrite_positions(const DataFile& file, std::unique_ptr<OutputFile> output) const {
  const Schema schema = rows::position_delete_schema();
  const ScanContext context(table_);
  std::map<std::string, std::vector<int64_t>, std::less<>> by_source;
  data::FileRows stored(context, file, schema, {});
  while (const std::optional<data::FileBatch> batch = stored.next()) {
    const auto& paths = static_cast<const arrow::BinaryArray&>(*batch->columns[0]);
    const auto& positions = static_cast<const arrow::Int64Array&>(*batch->columns[1]);
    for (int64_t row = 0; row < batch->length; ++row)
      by_source[paths.GetString(row)].push_back(positions.Value(row));
  }
  std::map<std::string, std::vector<int64_t>> by_target;
  for (const auto& [path, positions] : by_source) {
    std::vector<int64_t>& all = by_target[destination_.target_of(path, FileRole::kData)];
    all.insert(all.end(), positions.begin(), positions.end());
  }
  std::vector<data::BatchPtr> batches;
  for (const auto& [path, positions] : by_target) {
    for (size_t first = 0; first < positions.size(); first += data::kMaxBatchRows) {
      const auto some = std::span(positions).subspan(
          first, std::min<size_t>(data::kMaxBatchRows, positions.size() - first));
      batches.push_back(rows::position_delete_batch(path, {some.begin(), some.end()}));
    }
  }
  const TableMetadata layout{
      .schemas = {Schema()},
      .sort_orders = {SortOrder()},
      .properties = {{"write.delete.format.default", std::string(to_string(file.format))}}};
  data::write_file(data::FileSettings(layout, schema, FileContent::kPositionDeletes), batches,
                   std::move(output));
}

void Mover::move_manifest(const ManifestFile& manifest) {
  const auto edit = [&](avro::RecordEditor& entry) {
    const std::string path = entry.text(kFilePath).value();
    const auto role = static_cast<FileRole>(entry.number(kContent).value_or(0));
    entry.set_text(kFilePath, destination_.target_of(path, role));
    if (role != FileRole::kPositionDeletes) return;
    if (const auto size = new_size(path)) set_file_size(entry, kFileSize, kFileKey, *size);
    if (const auto target = entry.text(kReferencedFile))
      entry.set_text(kReferencedFile, destination_.target_of(*target, FileRole::kData));
    entry.set_null(kSplitOffsets);
    // Bounds on the paths stay true only if they name one file.
    std::vector<std::string> bounds;
    for (const int32_t map : {kLowerBounds, kUpperBounds}) {
      entry.edit_map(map, [&](int32_t id, std::string_view bound) {
        if (id == field_ids::kDeleteFilePath) bounds.emplace_back(bound);
        return std::string(bound);
      });
    }
    for (const int32_t map : {kLowerBounds, kUpperBounds}) {
      entry.edit_map(map, [&](int32_t id, std::string_view bound) -> std::optional<std::string> {
        if (id != field_ids::kDeleteFilePath) return std::string(bound);
        return bounds.size() == 2 && bounds[0] == bounds[1]
                   ? std::optional(destination_.target_of(bounds[0], FileRole::kData))
                   : std::nullopt;
      });
    }
  };
  store(manifest.path, FileRole::kManifest, [&] {
    return encrypted_again(file_key_of(manifest.key_metadata, manifest.length),
                           avro::edit_records(table::manifest_bytes(table_, manifest), edit));
  });
}

void Mover::move_manifest_list(const Snapshot& snapshot) {
  const auto edit = [&](avro::RecordEditor& manifest) {
    const std::string path = manifest.text(kManifestPath).value();
    manifest.set_text(kManifestPath, destination_.target_of(path, FileRole::kManifest));
    set_file_size(manifest, kManifestLength, kManifestKey, new_size(path).value());
  };
  store(snapshot.manifest_list, FileRole::kManifestList, [&] {
    return encrypted_again(
        snapshot.key_id ? std::optional(table::list_key_of(table_, snapshot)) : std::nullopt,
        avro::edit_records(table::manifest_list_bytes(table_, snapshot), edit));
  });
  if (!snapshot.key_id) return;
  std::string entry = table::resized_list_key(table_, snapshot, new_size(snapshot.manifest_list).value());
  const std::scoped_lock lock(mutex_);
  new_list_keys_[*snapshot.key_id] = std::move(entry);
}

TableMetadata Mover::moved_metadata(TableMetadata metadata) {
  for (ListedSnapshot& snapshot : metadata.snapshots) {
    Snapshot moved = *snapshot;
    if (!moved.manifest_list.empty())
      moved.manifest_list = destination_.target_of(moved.manifest_list, FileRole::kManifestList);
    for (std::string& path : moved.manifests) path = destination_.target_of(path, FileRole::kManifest);
    snapshot = std::make_shared<const Snapshot>(std::move(moved));
  }
  for (auto& [id, entry] : metadata.encryption_keys) {
    if (new_list_keys_.contains(id)) entry = new_list_keys_.at(id);
  }
  for (auto* files : {&metadata.statistics, &metadata.partition_statistics}) {
    // They are only hints, so one that is gone is left out.
    std::erase_if(*files, [&](const StatisticsFile& file) { return !table_.io->exists(file.path); });
    for (StatisticsFile& file : *files) {
      const std::string target = destination_.target_of(file.path, FileRole::kStatistics);
      destination_.carry(file.path, target, FileRole::kStatistics);
      file = table::with_path(file, target);
    }
  }
  return metadata;
}

}  // namespace bergy::maintain
