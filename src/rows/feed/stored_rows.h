// The rows of the table that have the keys of an upsert.
#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "rows/feed/change_feed.h"
#include "rows/index/key_index.h"
#include "rows/write/change_set.h"

namespace bergy::rows {

class StoredRows {
 public:
  /// None are known until `find`. Both arguments must outlast this.
  StoredRows(ChangeSet& changes, const ChangeFeed& feed);

  /// Searches the files that may hold the feed's keys.
  void find();
  bool were_sought() const { return were_sought_; }

  bool has(int32_t key) const { return newest_[key].task >= 0; }
  bool has_several(int32_t key) const { return has_several_[key]; }
  /// The key's row in the newest file, which stands for them all.
  const RowPlace& newest(int32_t key) const { return newest_[key]; }
  /// The least among the key's rows, in a table that has row ids.
  std::optional<int64_t> row_id(int32_t key) const { return row_ids_.empty() ? std::nullopt : row_ids_[key]; }
  /// The greatest value of the ordering column among the key's rows, as ChangeFeed::version; or empty.
  std::string_view version(int32_t key) const {
    return versions_.empty() ? std::string_view() : versions_[key];
  }
  /// Of those and the feed's together.
  OrderKind order_kind() const { return order_kind_; }
  const std::string& path(const RowPlace& place) const { return tasks_[place.task].file.path; }

  /// `keys` has the key of each row.
  using Consumer = std::function<void(const data::BatchPtr& rows, std::span<const int32_t> keys)>;
  /// Gives these columns of the newest row of each of the keys, which have one, from all cores.
  void read(std::span<const int32_t> keys, const Schema& columns, const Consumer& consume) const;

  /// The marks that most of these keys' newest rows have in the index, which therefore cost no reading.
  std::vector<MarkedColumn> marked_columns(std::span<const int32_t> keys) const;
  /// Gives the mark of the newest row of each of the keys, from all cores.
  void read_marks(std::span<const int32_t> keys, MarkedColumn column,
                  const std::function<void(int32_t key, std::string_view mark)>& consume);

  struct Sample {
    data::BatchPtr rows;
    std::unordered_map<int32_t, int64_t> row_of_key;
  };
  /// The whole newest rows of some of the keys, of which there is at least one, for the price of one batch.
  Sample sample(std::span<const int32_t> keys) const;

  /// Removes all rows of the keys that `goes` holds for, and gives their number.
  int64_t remove(const std::function<bool(int32_t key)>& goes);

 private:
  /// Rows of one file that have a key of the feed, in their order.
  struct Matches {
    std::vector<int64_t> positions;
    std::vector<int32_t> keys;
  };

  void add(const KeyedRows& rows);
  /// The newest rows of the wanted keys that lie in the task, in their order.
  Matches newest_in(int32_t task, const std::vector<bool>& is_wanted) const;
  std::vector<RowPlace> places_of(std::span<const int32_t> keys) const;

  ChangeSet& changes_;
  const ChangeFeed& feed_;
  bool were_sought_ = false;
  std::vector<ScanTask> tasks_;
  KeyIndex index_;
  std::mutex mutex_;
  /// For each task.
  std::vector<std::vector<Matches>> matches_;
  std::vector<RowPlace> newest_;
  std::vector<bool> has_several_;
  std::vector<std::optional<int64_t>> row_ids_;
  std::vector<std::string> versions_;
  OrderKind order_kind_;
};

/// The first batch of the table's columns at these positions of a file, whatever deletes it has. May be null.
data::BatchPtr read_positions(const TableState& table, ScanTask task, std::span<const int64_t> positions);

}  // namespace bergy::rows
