#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bergy/data_file.h"
#include "format/partition_spec.h"
#include "format/table_metadata.h"

namespace bergy::table {

using DeleteFiles = std::vector<std::shared_ptr<const DataFile>>;

/// Finds the delete files that apply to a data file without looking at the others.
/// Safe to share between threads.
class DeleteIndex {
 public:
  /// The files need their data sequence numbers. `metadata` must outlive the index.
  DeleteIndex(const format::TableMetadata& metadata, DeleteFiles files);

  bool empty() const { return empty_; }
  /// The key fields of the equality deletes. A data file's statistics for them rule some deletes out.
  const std::vector<int32_t>& equality_field_ids() const { return equality_field_ids_; }
  DeleteFiles deletes_for(const DataFile& file) const;

 private:
  struct PartitionDeletes {
    DeleteFiles positions;
    DeleteFiles equalities;
  };

  bool keys_may_overlap(const DataFile& file, const DataFile& deletes) const;

  bool empty_;
  std::vector<int32_t> equality_field_ids_;
  std::unordered_map<int32_t, Type> key_types_;
  // Each list is in order of sequence number.
  DeleteFiles global_;
  std::unordered_map<format::PartitionKey, PartitionDeletes, format::PartitionKeyHash> by_partition_;
  std::unordered_map<std::string_view, DeleteFiles> by_path_;
};

}  // namespace bergy::table
