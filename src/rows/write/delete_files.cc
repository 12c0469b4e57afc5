#include "rows/write/delete_files.h"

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

/// Adds each file's earlier deletes to its hits, and gives the delete files that this makes needless.
std::vector<DataFile> absorb_earlier_deletes(const ScanContext& context, std::vector<FileHits>& hits) {
  parallel_for(hits.size(), [&](size_t index) {
    hits[index].positions |= *data::position_deletes(context, hits[index].task);
  });
  std::vector<DataFile> replaced;
  for (const FileHits& hit : hits) {
    for (const auto& deletes : hit.task.deletes) {
      const bool by_position = deletes->content == FileContent::kPositionDeletes;
      if (by_position && referenced_data_file(*deletes) == hit.task.file.path) replaced.push_back(*deletes);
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
  for (auto next = hit.positions.begin(); next != hit.positions.end();) {
    std::vector<int64_t> positions;
    for (; next != hit.positions.end() && positions.size() < kPositionsPerBatch; ++next) {
      positions.push_back(static_cast<int64_t>(*next));
    }
    writer.write(*position_delete_batch(hit.task.file.path, std::move(positions)));
  }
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
                                      data::NewFiles& files, const WriteOptions& options) {
  const TableMetadata& metadata = files.metadata();
  const bool vectors = metadata.format_version >= 3;
  const bool by_partition = deletes_by_partition(metadata);
  std::ranges::sort(hits, {}, [](const FileHits& hit) -> const std::string& { return hit.task.file.path; });

  WrittenDeletes result;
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
