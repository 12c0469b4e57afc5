#include "data/write/sorter.h"

#include "bergy/arrow/status.h"

namespace bergy::data {
namespace {

/// A merge holds a block of each run that it reads, so it reads no more runs than this at once.
constexpr size_t kMostMergedRuns = 64;
/// What an array takes beside its values, which is nearly all that a batch of a few rows takes.
constexpr int64_t kBytesOfEmptyArray = 1024;
constexpr int64_t kLargestBatchBytes = int64_t{16} << 20;

/// Rows that are kept together, and about how large each is.
struct Piece {
  BatchPtr batch;
  int64_t row_bytes = 0;
};

/// Gives a run's pieces, then one with no batch.
using Source = std::function<Piece()>;

/// A piece of this many rows gains less from being joined to others than the copy costs.
constexpr int64_t kFewestRowsUncopied = 30'000;

int64_t row_bytes_of(const arrow::RecordBatch& batch) { return 1 + (bytes_of(batch) / batch.num_rows()); }

const arrow::BinaryArray& keys_of(const arrow::RecordBatch& batch) {
  return static_cast<const arrow::BinaryArray&>(*batch.columns().back());
}

/// The key's first bytes as a number, which settles most comparisons.
uint64_t prefix_of(std::string_view key) {
  uint64_t prefix = 0;
  std::memcpy(&prefix, key.data(), std::min(key.size(), sizeof prefix));
  return __builtin_bswap64(prefix);
}

void sort_by_key(std::span<int32_t> rows, const arrow::BinaryArray& keys) {
  std::vector<std::pair<uint64_t, int32_t>> entries;
  entries.reserve(rows.size());
  for (const int32_t row : rows) entries.emplace_back(prefix_of(keys.GetView(row)), row);
  std::ranges::stable_sort(entries, [&](const auto& left, const auto& right) {
    if (left.first != right.first) return left.first < right.first;
    return keys.GetView(left.second) < keys.GetView(right.second);
  });
  std::ranges::transform(entries, rows.begin(), [](const auto& entry) { return entry.second; });
}

void concatenate_sources(std::vector<Source> sources, int64_t batch_bytes, const Sorter::Consumer& consume) {
  std::vector<BatchPtr> batches;
  int64_t bytes = 0;
  for (Source& source : sources) {
    for (Piece piece = source(); piece.batch; piece = source()) {
      for (int64_t offset = 0; offset < piece.batch->num_rows();) {
        const int64_t room = 1 + ((batch_bytes - bytes) / piece.row_bytes);
        const bool whole = offset == 0 && room >= piece.batch->num_rows();
        batches.push_back(whole ? piece.batch : piece.batch->Slice(offset, room));
        offset += batches.back()->num_rows();
        bytes += batches.back()->num_rows() * piece.row_bytes;
        if (bytes < batch_bytes && batches.front()->num_rows() < kFewestRowsUncopied) continue;
        consume(concatenate(std::exchange(batches, {})));
        bytes = 0;
      }
    }
    source = nullptr;
  }
  if (!batches.empty()) consume(concatenate(batches));
}

/// Merges sorted runs. What one output batch needs of a run's piece is a range of it, so the ranges are
/// joined and then permuted, with no work per value.
class Merger {
 public:
  explicit Merger(std::vector<Source> sources) {
    cursors_.reserve(sources.size());
    for (Source& source : sources) {
      Cursor& cursor = cursors_.emplace_back(Cursor{.source = std::move(source)});
      if (cursor.load()) heap_.push_back(&cursor);
    }
    std::ranges::make_heap(heap_, comes_later);
  }

  /// Null at the end.
  BatchPtr next(int64_t batch_bytes) {
    std::vector<Range> ranges;
    std::vector<std::pair<int32_t, int32_t>> picks;  // A range, and a row of it.
    for (Cursor& cursor : cursors_) cursor.range = -1;
    for (int64_t bytes = 0; bytes < batch_bytes && !heap_.empty();) {
      std::ranges::pop_heap(heap_, comes_later);
      Cursor& cursor = *heap_.back();
      if (cursor.range < 0) {
        cursor.range = static_cast<int32_t>(ranges.size());
        ranges.push_back({cursor.piece.batch, cursor.row});
      }
      picks.emplace_back(cursor.range, ranges[cursor.range].rows++);
      bytes += cursor.piece.row_bytes;
      if (cursor.advance()) {
        std::ranges::push_heap(heap_, comes_later);
      } else {
        heap_.pop_back();
      }
    }
    return picks.empty() ? nullptr : gather(ranges, picks);
  }

 private:
  struct Range {
    BatchPtr batch;
    int64_t offset;
    int32_t rows = 0;
  };

  struct Cursor {
    Source source;
    Piece piece;
    const arrow::BinaryArray* keys = nullptr;
    int64_t row = 0;
    int32_t range = -1;
    std::string_view key;
    uint64_t prefix = 0;

    bool load() {
      piece = source();
      if (!piece.batch) return false;
      keys = &keys_of(*piece.batch);
      row = range = -1;
      return advance();
    }

    bool advance() {
      if (++row == keys->length()) return load();
      key = keys->GetView(row);
      prefix = prefix_of(key);
      return true;
    }
  };

  /// Among equal keys the earlier run goes first.
  static bool comes_later(const Cursor* left, const Cursor* right) {
    if (left->prefix != right->prefix) return left->prefix > right->prefix;
    const int order = left->key.compare(right->key);
    return order != 0 ? order > 0 : left > right;
  }

  static BatchPtr gather(const std::vector<Range>& ranges,
                         std::span<const std::pair<int32_t, int32_t>> picks) {
    std::vector<BatchPtr> batches;
    std::vector<int32_t> starts = {0};
    for (const Range& range : ranges) {
      batches.push_back(range.batch->Slice(range.offset, range.rows));
      starts.push_back(starts.back() + range.rows);
    }
    std::vector<int32_t> rows;
    rows.reserve(picks.size());
    for (const auto& [range, row] : picks) rows.push_back(starts[range] + row);
    const BatchPtr joined = concatenate(batches);
    return std::ranges::is_sorted(rows) ? joined : take(*joined, rows);
  }

  std::vector<Cursor> cursors_;
  std::vector<Cursor*> heap_;
};

}  // namespace

Sorter::Run Sorter::sort(const BatchPtr& batch, std::span<const uint32_t> groups, const KeyArray& keys) {
  Run run{.batch = keys ? unwrap(batch->AddColumn(batch->num_columns(), "key", keys)) : batch,
          .keyed = keys != nullptr};
  if (groups.empty()) return run;
  const auto [lowest, highest] = std::ranges::minmax(groups);
  std::vector<int32_t> next(highest - lowest + 1);
  for (const uint32_t group : groups) ++next[group - lowest];
  int32_t offset = 0;
  for (uint32_t index = 0; index < next.size(); ++index) {
    if (next[index] > 0) run.segments.push_back({lowest + index, offset, next[index]});
    offset += std::exchange(next[index], offset);
  }
  std::vector<int32_t> rows(groups.size());
  for (int32_t row = 0; row < std::ssize(groups); ++row) rows[next[groups[row] - lowest]++] = row;
  for (const Segment& segment : run.segments) {
    if (keys) sort_by_key(std::span(rows).subspan(segment.offset, segment.rows), *keys);
  }
  if (!std::ranges::is_sorted(rows)) run.batch = take(*run.batch, rows);
  return run;
}

Sorter::Sorter(std::string spill_directory, int64_t working_bytes, std::function<void()> checkpoint)
    : file_(std::move(spill_directory)),
      working_bytes_(std::max<int64_t>(working_bytes, 1 << 20)),
      checkpoint_(std::move(checkpoint)) {}

void Sorter::add(const Run& run) {
  if (run.segments.empty()) return;
  const int64_t row_bytes = row_bytes_of(*run.batch);
  const auto bytes =
      static_cast<int64_t>((row_bytes * run.batch->num_rows()) + (run.segments.size() * sizeof(Slice)) +
                           (run.batch->num_columns() * kBytesOfEmptyArray));
  held_bytes_ += bytes;
  const BatchPtr counted(run.batch.get(), [this, bytes, owner = run.batch](arrow::RecordBatch*) mutable {
    owner.reset();
    held_bytes_ -= bytes;
  });
  const std::lock_guard lock(mutex_);
  if (!schema_) {
    schema_ = run.batch->schema();
    keyed_ = run.keyed;
  }
  for (const Segment& segment : run.segments) {
    Group& group = groups_[segment.group];
    if (group.slices.empty()) ++groups_in_memory_;
    group.slices.push_back({counted, segment.offset, segment.rows, row_bytes});
    group.bytes += segment.rows * row_bytes;
  }
}

std::vector<Sorter::GroupSize> Sorter::groups() const {
  const std::lock_guard lock(mutex_);
  std::vector<GroupSize> sizes;
  sizes.reserve(groups_.size());
  for (const auto& [number, group] : groups_) sizes.push_back({number, group.bytes});
  return sizes;
}

Sorter::Group Sorter::remove(uint32_t group) {
  const std::lock_guard lock(mutex_);
  auto node = groups_.extract(group);
  if (!node) return {};
  if (!node.mapped().slices.empty()) --groups_in_memory_;
  return std::move(node.mapped());
}

void Sorter::spill(uint32_t group) {
  Group rows = remove(group);
  if (!rows.slices.empty()) rows.spilled.push_back(write_run({.slices = std::move(rows.slices)}));
  if (rows.spilled.empty()) return;
  const std::lock_guard lock(mutex_);
  groups_[group].spilled = std::move(rows.spilled);
}

Sorter::SpilledRun Sorter::write_run(Group rows) {
  const int64_t block_bytes = working_bytes_ / static_cast<int64_t>(keyed_ ? 2 * kMostMergedRuns : 4);
  SpilledRun run;
  read(std::move(rows), block_bytes, [&](const BatchPtr& batch) { run.push_back(file_.write(*batch)); });
  return run;
}

void Sorter::drain(uint32_t group, const Consumer& consume) {
  Group rows = remove(group);
  for (size_t first = 0; keyed_ && rows.spilled.size() > kMostMergedRuns; ++first) {
    if (first + kMostMergedRuns > rows.spilled.size()) first = 0;
    const auto begin = rows.spilled.begin() + static_cast<ptrdiff_t>(first);
    *begin = write_run({.spilled = {begin, begin + kMostMergedRuns}});
    rows.spilled.erase(begin + 1, begin + kMostMergedRuns);
  }
  read(std::move(rows), working_bytes_ / 4, [&](const BatchPtr& batch) {
    consume(keyed_ ? unwrap(batch->RemoveColumn(batch->num_columns() - 1)) : batch);
  });
}

void Sorter::read(Group rows, int64_t batch_bytes, const Consumer& consume) const {
  std::vector<Source> sources;
  for (SpilledRun& run : rows.spilled) {
    sources.emplace_back([this, blocks = std::move(run), next = size_t{0}]() mutable {
      if (next == blocks.size()) return Piece();
      const BatchPtr batch = file_.read(blocks[next++], schema_);
      return Piece{batch, row_bytes_of(*batch)};
    });
  }
  for (Slice& slice : rows.slices) {
    sources.emplace_back([slice = std::move(slice), given = false]() mutable {
      if (std::exchange(given, true)) return Piece();
      return Piece{slice.run->Slice(slice.offset, slice.rows), slice.row_bytes};
    });
  }
  const auto checked = [&](const BatchPtr& batch) {
    checkpoint_();
    consume(batch);
  };
  batch_bytes = std::min(batch_bytes, kLargestBatchBytes);
  if (!keyed_) return concatenate_sources(std::move(sources), batch_bytes, checked);
  Merger merger(std::move(sources));
  while (const BatchPtr batch = merger.next(batch_bytes)) checked(batch);
}

}  // namespace bergy::data
