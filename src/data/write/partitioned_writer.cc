#include "data/write/partitioned_writer.h"

#include "bergy/error.h"
#include "data/arrow/free_memory.h"
#include "storage/objects/object_output.h"

namespace bergy::data {
namespace {

/// Rows go to their files before the memory is full once the partitions have this much each.
constexpr int64_t kStreamingBytes = 16 << 20;
/// A partition with less is spilled, since it would make a poor row group.
constexpr int64_t kFewestBytesForFile = 4 << 20;
/// The least that is worth giving to the row group of an open file.
constexpr int64_t kBytesOfOpenFile = 2 << 20;
constexpr int64_t kMostOpenFiles = 128;

// The shares of the memory limit. The rest is for batches on their way in.
int64_t sorter_share(const MemoryClaim& memory) { return memory.bytes() / 2; }
int64_t row_group_share(const MemoryClaim& memory) { return memory.bytes() / 4; }
int64_t working_share(const MemoryClaim& memory) { return memory.bytes() / 8; }

int64_t threads() { return static_cast<int64_t>(available_threads()); }

void move_into(std::vector<DataFile>& all, std::vector<DataFile> more) {
  std::ranges::move(more, std::back_inserter(all));
}

/// The largest first, so that no thread is left alone with one at the end.
std::vector<Sorter::GroupSize> largest_first(std::vector<Sorter::GroupSize> groups) {
  std::ranges::stable_sort(groups, std::greater(), &Sorter::GroupSize::bytes);
  return groups;
}

}  // namespace

void check_cancelled(const WriteOptions& options) {
  if (is_cancelled() || (options.cancelled && options.cancelled()))
    throw CancelledError("the write was cancelled");
}

PartitionedWriter::PartitionedWriter(const FileSettings& settings, NewFiles& files, PartitionSpec spec,
                                     SortOrder order, WriteOptions options, KeyMaker keys)
    : settings_(settings),
      files_(files),
      keys_(std::move(keys)),
      options_(std::move(options)),
      partitioner_(settings.schema, std::move(spec)),
      sorter_(options_.spill_directory, working_share(memory_) / threads(),
              [this] { check_cancelled(options_); }) {
  if (keys_ || order.fields.empty()) return;
  keys_ = [&settings, order = std::move(order)](const arrow::RecordBatch& batch) {
    return sort_keys(batch, settings.schema, order);
  };
}

Sorter::Run PartitionedWriter::prepare(const BatchPtr& batch) {
  check_cancelled(options_);
  const KeyArray keys = keys_ ? keys_(*batch) : nullptr;
  return Sorter::sort(batch, partitioner_.assign(*batch), keys);
}

void PartitionedWriter::add(const Sorter::Run& run) {
  release_free_memory();
  sorter_.add(run);
  const auto is_full = [&] { return sorter_.held_bytes() >= sorter_share(memory_); };
  const auto streams = [&](int64_t times) {
    const auto groups = std::max<int64_t>(1, static_cast<int64_t>(sorter_.groups_in_memory()));
    return !keys_ && sorter_.held_bytes() >= times * groups * kStreamingBytes;
  };
  if (flushing_ && !flushing_->is_done() && !is_full() && !streams(4)) return;
  wait_for_flush();
  if (is_full()) {
    flush();
  } else if (streams(1)) {
    const auto work = [this] {
      const CancelScope scope(options_.cancelled);
      flush();
    };
    flushing_.emplace(work, Lane::kComputing);
  }
}

void PartitionedWriter::wait_for_flush() {
  if (flushing_) flushing_->get();
  flushing_.reset();
}

/// Input that is clustered leaves partitions behind, whose files then give way to new ones.
bool PartitionedWriter::open_for(uint32_t group, const std::set<uint32_t>& active) {
  if (keys_ || evicted_.contains(group)) return false;
  const bool is_remote = !is_local(table::data_folder(files_.metadata()));
  const int64_t bytes_each = kBytesOfOpenFile + (is_remote ? kUploadPartBytes : 0);
  const int64_t most = std::clamp(row_group_share(memory_) / bytes_each, int64_t{1}, kMostOpenFiles);
  if (std::ssize(open_) >= most) {
    const auto idle =
        std::ranges::find_if(open_, [&](const auto& file) { return !active.contains(file.first); });
    if (idle == open_.end()) return false;
    move_into(closed_, idle->second->finish());
    evicted_.insert(idle->first);
    open_.erase(idle);
  }
  open_[group] = std::make_unique<RollingWriter>(settings_, files_, partitioner_.partition(group));
  return true;
}

void PartitionedWriter::flush() {
  std::vector<Sorter::GroupSize> groups = largest_first(sorter_.groups());
  std::erase_if(groups, [](const Sorter::GroupSize& group) { return group.bytes == 0; });
  std::set<uint32_t> active;
  for (const auto& [group, bytes] : groups) active.insert(group);
  int64_t large = 0;
  for (const auto& [group, bytes] : groups) {
    if (bytes >= kFewestBytesForFile && (open_.contains(group) || open_for(group, active))) ++large;
  }

  const int64_t memory = row_group_share(memory_) / std::max<int64_t>(1, std::ssize(open_));
  for (const auto& [group, writer] : open_) writer->limit_memory(memory);
  parallel_for(groups.size(), [&](size_t index) {
    const auto [group, bytes] = groups[index];
    const auto file = open_.find(group);
    if (file == open_.end()) return sorter_.spill(group);
    drain(group, *file->second, large < threads(), memory);
  });
}

void PartitionedWriter::drain(uint32_t group, RollingWriter& writer, bool on_all_cores, int64_t memory) {
  sorter_.drain(group, [&](const BatchPtr& rows) {
    writer.write(*rows, on_all_cores);
    writer.limit_memory(memory);
    release_free_memory();
  });
}

std::vector<DataFile> PartitionedWriter::finish() {
  wait_for_flush();
  std::vector<Sorter::GroupSize> groups = largest_first(sorter_.groups());
  for (const auto& [group, writer] : open_) {
    if (std::ranges::find(groups, group, &Sorter::GroupSize::group) == groups.end())
      groups.push_back({group, 0});
  }
  // In order of first appearance, so that a scan gives the rows much as they were written.
  std::map<uint32_t, std::vector<DataFile>> files;
  for (const auto& [group, bytes] : groups) files[group];

  const int64_t memory = row_group_share(memory_) / std::clamp<int64_t>(std::ssize(groups), 1, threads());
  parallel_for(groups.size(), [&](size_t index) {
    const uint32_t group = groups[index].group;
    const auto file = open_.find(group);
    const auto writer = file != open_.end() ? std::move(file->second)
                                            : std::make_unique<RollingWriter>(settings_, files_,
                                                                              partitioner_.partition(group));
    drain(group, *writer, std::ssize(groups) < threads(), memory);
    files.at(group) = writer->finish();
  });
  for (auto& [group, written] : files) move_into(closed_, std::move(written));
  return std::move(closed_);
}

}  // namespace bergy::data
