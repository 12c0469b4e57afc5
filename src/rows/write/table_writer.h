// Turns anyone's batches into a table's data files, partitioned and sorted, ready to commit.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/table_state.h"
#include "bergy/row_changes.h"
#include "data/write/keys.h"

namespace bergy::rows {

/// Writes rows as data files of a table: in its current schema, partition spec, sort order and format, on
/// the Runtime's threads, and within the options' memory limit. Each partition gets as few files as the
/// target size allows, whatever the order of the input.
class TableWriter {
 public:
  enum class Lineage : uint8_t {
    kNone,
    /// Batches may also have the columns `_row_id` and `_last_updated_sequence_number`, which are stored.
    kStored,
  };

  /// Throws, before anything is written, if a table property is wrong or a transform is unknown.
  /// `keys`, if given, orders the rows in place of the sort order.
  TableWriter(TableState table, const WriteOptions& options, Lineage lineage = Lineage::kNone,
              const data::KeyMaker& keys = {});
  /// Removes every file, and the folders that this leaves empty, unless `finish` has returned.
  ~TableWriter();
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;

  /// Any number of threads may call at once. The batch is anyone's (see data::conform), and may be kept
  /// until `finish`. It blocks while the writer is behind. A failure may surface in a later call.
  void write(const std::shared_ptr<arrow::RecordBatch>& batch);
  /// Writes the whole stream.
  void write(arrow::RecordBatchReader& rows);

  /// Call once, after the last `write` has returned. The files are then the caller's: give them to an
  /// operation of rows/write/append.h, which removes them if it fails.
  std::vector<DataFile> finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace bergy::rows
