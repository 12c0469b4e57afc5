// Gives the columns of one Parquet row group batch by batch, each only when it is asked for.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/read/file_reader.h"
#include "data/read/parquet/column_decoder.h"

namespace bergy::data {

/// Rows count from the start of the row group.
class RowGroupColumns {
 public:
  struct Options {
    int64_t batch_rows = kMaxBatchRows;
    arrow::TimeUnit::type int96_unit = arrow::TimeUnit::MICRO;
    /// Called once, before the file is first read. If the cache has everything, that is never.
    std::function<void()> before_reading;
    std::function<void(int64_t rows)> on_cache_hit;
  };

  /// `leaves` are in order. They and `source` must outlive it.
  RowGroupColumns(const ParquetSource& source, int row_group, std::span<const int> leaves, Options options);
  ~RowGroupColumns();

  /// Adds a column that lies inside structs and no list, and gives its index for `column`. It is NULL where
  /// any of them is. Call it before `advance`.
  size_t add_inner(ChosenColumn chosen);

  /// Moves to the next batch, and decodes nothing. Nothing at the end.
  std::optional<RowRange> advance();

  /// Some of the batch's rows of one top-level column, perhaps compact. Any number of threads may ask at
  /// once. After BatchTooLarge, `advance` gives the same rows again in smaller batches.
  ArrayPtr column(size_t index, RowRange rows);

  /// Its caller knows better.
  static bool deserves_threads() { return false; }

  /// In place of those: all the columns of the next batch, none compact.
  std::optional<FileBatch> next();

 private:
  struct Column {
    ChosenColumn chosen;
    /// How many structs it lies in.
    int depth = 0;
    bool is_paged = false;
    /// Empty if it is not cached.
    std::string cache_key;
    std::mutex mutex;
    std::unique_ptr<ColumnDecoder> decoder;
    int64_t position = 0;
    ArrayPtr last;
    RowRange last_rows;
  };

  void choose_decoder(Column& column) const;
  void load(Column& column, RowRange rows);
  ArrayPtr decode(Column& column, RowRange rows);
  std::unique_ptr<ColumnDecoder> open_decoder(const Column& column);

  const ParquetSource& source_;
  int row_group_;
  Options options_;
  RowRange batch_;
  std::atomic<bool> is_too_large_ = false;
  std::mutex opening_;
  std::unique_ptr<parquet::arrow::FileReader> arrow_reader_;
  std::deque<Column> columns_;
};

}  // namespace bergy::data
