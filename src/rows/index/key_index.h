// Finds a table's rows by their keys, from what the process keeps of each data file or else by a scan.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rows/index/indexed_part.h"
#include "rows/index/kept_deletes.h"
#include "rows/write/change_set.h"

namespace bergy::rows {

struct RowPlace {
  int64_t position = 0;
  int32_t task = -1;

  bool operator==(const RowPlace&) const = default;
};

/// Rows of one file, in their order, none of them deleted.
struct KeyedRows {
  int32_t task = 0;
  std::span<const int64_t> positions;
  std::vector<data::ArrayPtr> keys;
  /// Null unless there is an ordering column.
  data::ArrayPtr orders;
  /// Null unless the table has row ids.
  data::ArrayPtr row_ids;
};

struct KeySearch {
  /// From `hash_rows`, of the keys in the types that the table has now.
  std::span<const uint32_t> hashes;
  /// Every row that has one of the keys passes it.
  Filter filter;
  /// Whether a scan with the filter would read most of the file's keys anyway. Only then is the file indexed
  /// the first time that it is searched, so that work which is done once does not pay for it.
  std::function<bool(const DataFile&)> is_mostly_read;
};

/// One search of one snapshot.
///
/// The index knows only data files, which never change. Which files and deletes count is the plan's word at
/// each search, so no commit, rollback or branch can outdate it.
class KeyIndex {
 public:
  /// `changes` must outlast this.
  KeyIndex(const ChangeSet& changes, const std::vector<int32_t>& key_ids,
           std::optional<int32_t> ordering_id = std::nullopt);

  /// Whether the process has indexed the table by this key.
  bool exists() const { return list_.exists(); }

  /// Gives, from all cores, every row that has one of the keys and some that do not: the caller must compare
  /// the keys. Call it once. The tasks must outlast this.
  void find(const std::vector<ScanTask>& tasks, const KeySearch& search,
            const std::function<void(const KeyedRows&)>& consume);

  /// The marks that are known for most of these rows, which `find` gave.
  std::vector<MarkedColumn> marked_columns(std::span<const RowPlace> rows) const;
  /// Gives the marks that it has for some of these rows, or finds worth making. `columns` are what is marked.
  void recall_marks(MarkedColumn column, const Schema& columns, std::span<const RowPlace> rows,
                    const std::function<void(size_t row, std::string_view mark)>& consume);

 private:
  struct Part {
    int32_t task = 0;
    FileRange range;
    /// In the cache; empty if the part is not to be indexed.
    std::string name;
    int64_t expected_rows = 0;
    /// Its `keys` are null unless the file has been opened, and is the one that they are of.
    CachedPart cached;
    /// Candidates that equality deletes may have removed.
    std::shared_ptr<const PositionSet> doubtful;
  };
  using Consumer = std::function<void(const KeyedRows&)>;
  using BatchConsumer = std::function<bool(const arrow::RecordBatch&, int64_t first_position)>;

  const DataFile& file_of(const Part& part) const { return (*tasks_)[part.task].file; }
  void cut_into_parts(int64_t key_count);
  void look_up_cached(const KeySearch& search, const Consumer& consume);
  void look_up(Part& part, const KeySearch& search, const Consumer& consume);
  void scan(const Part& part, const KeySearch& search, const Consumer& consume) const;
  KeyedRows rows_of(const Part& part, std::span<const int64_t> positions,
                    std::vector<data::ArrayPtr> columns) const;
  std::vector<data::ArrayPtr> kept_columns(const arrow::RecordBatch& batch) const;

  std::vector<std::shared_ptr<const IndexedPart>> parts_in_use() const;
  void forget_replaced_files() const;
  bool is_welcome(const std::string& name, int64_t bytes, bool is_cheap) const;
  bool reserve(int64_t bytes);
  bool read_all_rows(const Part& part, const Schema& columns, const BatchConsumer& consume) const;
  void build(Part& part);
  void build_marks(Part& part, MarkedColumn column, const Schema& columns);
  std::vector<std::vector<size_t>> group_by_part(std::span<const RowPlace> rows) const;

  const ChangeSet& changes_;
  size_t key_columns_;
  bool has_orders_;
  /// The fields that are kept: the key's, the ordering column, and the row id.
  std::vector<int32_t> kept_ids_;
  Schema kept_schema_;
  std::string name_;
  PartList list_;
  KeptDeletes deletes_;

  const std::vector<ScanTask>* tasks_ = nullptr;
  /// Of the keys, for the parts that are scanned.
  HashFilter sought_;
  /// In the order of their tasks.
  std::vector<Part> parts_;
  /// What the cache can hold beside the parts in use, so that they never push each other out.
  std::atomic<int64_t> room_;
};

}  // namespace bergy::rows
