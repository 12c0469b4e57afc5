// Groups and sorts more rows than fit in memory, by spilling runs to disk and merging them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "data/write/keys.h"
#include "data/write/spill_file.h"

namespace bergy::data {

/// Holds rows, in memory or on disk, and gives them back a group at a time: in the order of their keys if
/// they have keys, and otherwise as they came. A group is a partition, say, and a key a sort order's.
/// The caller watches `held_bytes` and decides what to spill.
///
/// Safe to share between threads, except that one group is spilled or drained by one thread at a time.
class Sorter {
 public:
  struct Segment {
    uint32_t group;
    int64_t offset;
    int64_t rows;
  };

  /// One batch, in order of group and key. The keys are its last column.
  struct Run {
    BatchPtr batch;
    bool keyed = false;
    std::vector<Segment> segments;
  };

  struct GroupSize {
    uint32_t group;
    /// In memory.
    int64_t bytes;
  };

  using Consumer = std::function<void(const BatchPtr& rows)>;

  /// Most of the work, which is why it is apart from `add`. `keys` is null in every call or in none.
  static Run sort(const BatchPtr& batch, std::span<const uint32_t> groups, const KeyArray& keys);

  /// Each thread that spills or drains works in about `working_bytes` of memory. `checkpoint` is called for
  /// each batch that it moves, and may throw.
  Sorter(std::string spill_directory, int64_t working_bytes, std::function<void()> checkpoint);

  void add(const Run& run);
  /// A run's memory is freed when each of its groups has been spilled or drained.
  int64_t held_bytes() const { return held_bytes_; }
  size_t groups_in_memory() const { return groups_in_memory_; }
  /// Every group that has rows, in memory or on disk.
  std::vector<GroupSize> groups() const;

  void spill(uint32_t group);
  /// Gives the group's rows, without their keys, and forgets them.
  void drain(uint32_t group, const Consumer& consume);

 private:
  struct Slice {
    BatchPtr run;
    int64_t offset;
    int64_t rows;
    int64_t row_bytes;
  };
  using SpilledRun = std::vector<SpillFile::Block>;
  struct Group {
    std::vector<SpilledRun> spilled;
    std::vector<Slice> slices;
    int64_t bytes = 0;
  };

  Group remove(uint32_t group);
  SpilledRun write_run(Group rows);
  void read(Group rows, int64_t batch_bytes, const Consumer& consume) const;

  SpillFile file_;
  int64_t working_bytes_;
  std::function<void()> checkpoint_;
  std::atomic<int64_t> held_bytes_ = 0;
  std::atomic<size_t> groups_in_memory_ = 0;
  mutable std::mutex mutex_;
  // These two are set by the first run.
  std::shared_ptr<arrow::Schema> schema_;
  bool keyed_ = false;
  std::map<uint32_t, Group> groups_;
};

}  // namespace bergy::data
