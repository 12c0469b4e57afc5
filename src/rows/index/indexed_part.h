// What the key index keeps of a part of a data file, and the list of a table's parts that are kept.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/read/columns/column_selection.h"
#include "rows/index/hashed_rows.h"
#include "rows/index/packed_column.h"
#include "rows/index/row_marks.h"

namespace bergy::rows {

/// All the rows of some row groups, deleted or not, so it is true for as long as the file is.
struct IndexedPart {
  /// Its key in the cache.
  std::string name;
  /// From cache::key_of. The part is used only by who has opened the file and got the same.
  std::string contents;
  /// The values that were taken from the file's partition.
  data::Constants constants;
  /// In the file, of row 0.
  int64_t first_position = 0;
  HashedRows rows;
  std::vector<PackedColumn> columns;

  mutable std::atomic<uint64_t> last_use = 0;
  /// How many of its rows have been read by their positions, to be compared whole.
  mutable std::atomic<int64_t> rows_compared = 0;

  void note_use() const;
};

/// The value in the cache. Marks are added to a copy, which replaces it.
struct CachedPart {
  std::shared_ptr<const IndexedPart> keys;
  std::map<MarkedColumn, std::shared_ptr<const RowMarks>> marks;

  int64_t bytes() const;
};

/// The parts that are cached for one key of one table, which is itself a value in the cache. Without it the
/// parts of files that compaction has replaced would stay until the cache is full.
class PartList {
 public:
  explicit PartList(std::string name) : name_(std::move(name)) {}

  bool exists() const;
  /// Drops the parts that were used least lately, but none of `in_use`, until the rest have about `rows`.
  void shrink_to(int64_t rows, std::span<const std::shared_ptr<const IndexedPart>> in_use) const;
  /// Leaves out those that are listed already.
  void add(std::span<const std::shared_ptr<const IndexedPart>> parts) const;

 private:
  std::vector<std::shared_ptr<const IndexedPart>> living() const;

  std::string name_;
};

}  // namespace bergy::rows
