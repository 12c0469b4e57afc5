// Splits rows by partition, sorts them, and writes few files within a memory limit.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/runtime/parallel.h"
#include "bergy/row_changes.h"
#include "data/write/keys.h"
#include "data/write/rolling_writer.h"
#include "data/write/sorter.h"

namespace bergy::data {

/// Throws CancelledError if the caller has asked for that.
void check_cancelled(const WriteOptions& options);

/// Writes canonical batches of any partitions, on the Runtime's threads and within the options' memory limit.
///
/// Rows wait in a Sorter. When they fill it, a partition that has many goes to a file that stays open, and
/// the others are spilled until the end. Sorted rows always wait until the end.
class PartitionedWriter {
 public:
  /// `settings` and `files` must outlive the writer. `keys`, if given, stands in for the order.
  PartitionedWriter(const FileSettings& settings, NewFiles& files, PartitionSpec spec, SortOrder order,
                    WriteOptions options, KeyMaker keys = {});

  /// Any number of threads may call this at once.
  Sorter::Run prepare(const BatchPtr& batch);
  /// These two are for one thread at a time. `add` blocks while the memory is full.
  void add(const Sorter::Run& run);
  std::vector<DataFile> finish();

 private:
  void wait_for_flush();
  void flush();
  bool open_for(uint32_t group, const std::set<uint32_t>& active);
  void drain(uint32_t group, RollingWriter& writer, bool on_all_cores, int64_t memory);

  const FileSettings& settings_;
  NewFiles& files_;
  KeyMaker keys_;
  WriteOptions options_;
  MemoryClaim memory_{options_.memory_limit};
  Partitioner partitioner_;
  Sorter sorter_;
  std::map<uint32_t, std::unique_ptr<RollingWriter>> open_;
  /// Partitions whose file was closed to make room. They get no second open file.
  std::set<uint32_t> evicted_;
  std::vector<DataFile> closed_;
  /// Last, since destroying it waits for the thread that uses the rest.
  std::optional<BackgroundWork<void>> flushing_;
};

}  // namespace bergy::data
