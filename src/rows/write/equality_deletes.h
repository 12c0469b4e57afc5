// Deletes rows by their keys, without looking for them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "data/write/partitioned_writer.h"
#include "rows/write/change_set.h"

namespace bergy::rows {

/// The spec under which deletes by these keys reach every row that has one. It may stage a new one.
PartitionSpec spec_for_equality_deletes(table::Transaction& transaction, const std::vector<int32_t>& key_ids,
                                        const WriteOptions& options);

/// Destroying it unfinished removes its files.
class EqualityDeleteWriter {
 public:
  /// `changes` must outlast it, and have been made after the spec was chosen.
  EqualityDeleteWriter(ChangeSet& changes, PartitionSpec spec, std::vector<int32_t> key_ids);

  /// Deletes the keys of the chosen rows. The batch has the table's columns.
  void write(const arrow::RecordBatch& rows, std::span<const int32_t> chosen);
  /// Adds the files to the change set, and to `change` what must stay true for them to reach their rows.
  void finish(SnapshotChange& change);

 private:
  ChangeSet& changes_;
  PartitionSpec spec_;
  std::vector<int32_t> key_ids_;
  data::FileSettings settings_;
  data::NewFiles files_;
  data::PartitionedWriter writer_;
};

}  // namespace bergy::rows
