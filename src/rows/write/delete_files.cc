#include "rows/write/delete_files.h"

#include <algorithm>

#include "base/runtime/parallel.h"
#include "bergy/arrow/values.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/schemas.h"
#include "data/encrypted_files.h"
#include "data/read/deletes/deletes.h"
#include "data/write/partitioned_writer.h"

namespace bergy::rows {
namespace {

/// Each comes with its file's path, and a batch should stay in the processor's cache.
constexpr size_t kPositionsPerBatch = 4096;
constexpr int64_t kLargestVectorFileBytes = int64_t{64} << 20;

bool is_only_for(const DataFile& deletes, const DataFile& file) {
  return deletes.content == FileContent::kPositionDeletes && referenced_data_file(deletes) == file.path;
}

/// Takes the delete files that are to stay as they are out of the task. Each has over twice the positions of
/// the new file, so a data file gets only a few.
void spare_large_deletes(FileHits& hit) {
  auto& deletes = hit.task.deletes;
  std::ranges::sort(deletes, {}, [](const auto& file) { return file->record_count; });
  auto absorbed = static_cast<int64_t>(hit.positions.cardinality());
  std::vector<std::shared_ptr<const DataFile>> rest;
  for (auto& file : deletes) {
    if (is_only_for(*file, hit.task.file)) {
      if (file->record_count >= kFewestLastingDeletes && file->record_count / 2 > absorbed) continue;
      absorbed += std::clamp<int64_t>(file->record_count, 0, INT32_MAX);
    }
    rest.push_back(std::move(file));
  }
  deletes = std::move(rest);
}

/// Adds each file's earlier deletes to its hits, and gives the delete files that this makes needless.
std::vector<DataFile> absorb_earlier_deletes(const ScanContext& context, std::vector<FileHits>& hits) {
  parallel_for(hits.size(), [&](size_t index) {
    hits[index].positions |= *data::position_deletes(context, hits[index].task);
  });
  std::vector<DataFile> replaced;
  for (const FileHits& hit : hits) {
    for (const auto& deletes : hit.task.deletes) {
      if (is_only_for(*deletes, hit.task.file)) replaced.push_back(*deletes);
    }
  }
  return replaced;
}

/// Writes one Puffin file with as many of the first vectors as fit.
std::vector<DataFile> write_vector_file(std::span<const FileHits> hits, data::NewFiles& files) {
  DeletionVectorFile puffin;
  std::vector<DataFile> vectors;
  for (const auto& [task, positions] : hits) {
    const auto range = puffin.add(task.file.path, positions);
    vectors.push_back({.content = FileContent::kPositionDeletes,
                       .format = FileFormat::kPuffin,
                       .spec_id = task.file.spec_id,
                       .partition = task.file.partition,
                       .record_count = static_cast<int64_t>(positions.cardinality()),
                       .referenced_data_file = task.file.path,
                       .content_offset = range.offset,
                       .content_size_in_bytes = range.size});
    if (range.offset + range.size >= kLargestVectorFileBytes) break;
  }
  const std::string bytes = puffin.finish();
  const auto output = files.create(vectors.front());
  output->write(bytes);
  output->close();
  data::set_written_size(vectors.front(), std::ssize(bytes));
  for (DataFile& vector : std::span(vectors).subspan(1)) {
    vector.path = vectors.front().path;
    vector.file_size_in_bytes = vectors.front().file_size_in_bytes;
    vector.key_metadata = vectors.front().key_metadata;
  }
  return vectors;
}

void write_positions(const FileHits& hit, data::RollingWriter& writer) {
  std::vector<int64_t> positions;
  data::BatchPtr batch;
  const auto flush = [&] {
    const int64_t rows = std::ssize(positions);
    // The paths are most of the bytes, so those of the first batch serve for all.
    batch = batch
                ? arrow::RecordBatch::Make(batch->schema(), rows,
                                           {batch->column(0)->Slice(0, rows), data::number_array(positions)})
                : position_delete_batch(hit.task.file.path, positions);
    writer.write(*batch);
    positions.clear();
  };
  for_each_position(hit.positions, 0, INT64_MAX, [&](std::span<const uint64_t> run) {
    for (const uint64_t position : run) {
      positions.push_back(static_cast<int64_t>(position));
      if (positions.size() == kPositionsPerBatch) flush();
    }
  });
  if (!positions.empty()) flush();
}

PartitionKey partition_of(const FileHits& hit) { return {hit.task.file.spec_id, hit.task.file.partition}; }

/// The hits that share a delete file.
std::vector<std::vector<const FileHits*>> group_hits(const std::vector<FileHits>& hits, bool by_partition) {
  std::vector<std::vector<const FileHits*>> groups;
  std::unordered_map<PartitionKey, size_t, PartitionKeyHash> numbers;
  for (const FileHits& hit : hits) {
    const size_t number =
        by_partition ? numbers.try_emplace(partition_of(hit), groups.size()).first->second : groups.size();
    if (number == groups.size()) groups.emplace_back();
    groups[number].push_back(&hit);
  }
  return groups;
}

std::vector<DataFile> write_delete_files(const std::vector<FileHits>& hits, bool by_partition,
                                         data::NewFiles& files, const WriteOptions& options) {
  const data::FileSettings settings(files.metadata(), position_delete_schema(),
                                    FileContent::kPositionDeletes);
  const auto groups = group_hits(hits, by_partition);
  std::vector<std::vector<DataFile>> written(groups.size());
  parallel_for(groups.size(), [&](size_t index) {
    data::check_cancelled(options);
    const std::vector<const FileHits*>& group = groups[index];
    data::RollingWriter writer(settings, files, partition_of(*group.front()));
    for (const FileHits* hit : group) write_positions(*hit, writer);
    written[index] = writer.finish();
    for (DataFile& file : written[index]) {
      if (group.size() == 1) file.referenced_data_file = group.front()->task.file.path;
    }
  });
  std::vector<DataFile> all;
  for (auto& some : written) std::ranges::move(some, std::back_inserter(all));
  return all;
}

}  // namespace

bool deletes_by_partition(const TableMetadata& metadata) {
  const data::FormatProperties properties(metadata.properties, false);
  return metadata.format_version < 3 &&
         properties.one_of("delete.granularity", {"file", "partition"}) == "partition";
}

WrittenDeletes write_position_deletes(const ScanContext& context, std::vector<FileHits> hits,
                                      data::NewFiles& files, const WriteOptions& options, Absorb absorb) {
  const TableMetadata& metadata = files.metadata();
  const bool vectors = metadata.format_version >= 3;
  const bool by_partition = deletes_by_partition(metadata);
  std::ranges::sort(hits, {}, [](const FileHits& hit) -> const std::string& { return hit.task.file.path; });

  WrittenDeletes result;
  // A data file can have only one vector.
  if (absorb == Absorb::kSmall && !vectors) std::ranges::for_each(hits, spare_large_deletes);
  if (!by_partition) result.replaced = absorb_earlier_deletes(context, hits);
  if (!vectors) result.added = write_delete_files(hits, by_partition, files, options);
  while (vectors && result.added.size() < hits.size()) {
    std::ranges::move(write_vector_file(std::span(hits).subspan(result.added.size()), files),
                      std::back_inserter(result.added));
  }
  return result;
}

Schema position_delete_schema() {
  return {{{.id = field_ids::kDeleteFilePath, .name = "file_path", .type = types::string(), .required = true},
           {.id = field_ids::kDeletePos, .name = "pos", .type = types::int64(), .required = true}}};
}

data::BatchPtr position_delete_batch(const std::string& data_file, std::vector<int64_t> positions) {
  const int64_t rows = std::ssize(positions);
  return arrow::RecordBatch::Make(
      data::to_arrow_schema(position_delete_schema()), rows,
      {data::constant_array(data_file, types::string(), rows), data::number_array(std::move(positions))});
}

}  // namespace bergy::rows
