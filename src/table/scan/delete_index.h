// Matches delete files to a data file by path, partition, sequence number and key bounds.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/table_metadata.h"
#include "table/scan/range_tree.h"

namespace bergy::table {

using DeleteFiles = std::vector<std::shared_ptr<const DataFile>>;

/// Finds the delete files that apply to a data file without looking at the others.
/// Safe to share between threads.
class DeleteIndex {
 public:
  /// The files need their data sequence numbers. `metadata` must outlive the index.
  DeleteIndex(const TableMetadata& metadata, DeleteFiles files);

  bool empty() const { return files_.empty(); }
  /// The key fields of the equality deletes. A data file's statistics for them rule some deletes out.
  const std::vector<int32_t>& equality_field_ids() const { return equality_field_ids_; }
  /// Position deletes first, and each kind in order of sequence number.
  DeleteFiles deletes_for(const DataFile& file) const;

 private:
  using Indices = std::vector<size_t>;

  // The files of one scope that have the same key fields. Position deletes have none: their key is the path.
  struct Group {
    std::optional<std::vector<int32_t>> key_ids;
    RangeTree tree;
  };

  std::vector<Group> group_by_key(const Indices& indices) const;
  RangeTree::Ranges key_ranges(const DataFile& file, const std::vector<int32_t>& key_ids) const;

  DeleteFiles files_;
  std::vector<int32_t> equality_field_ids_;
  std::unordered_map<int32_t, Type> key_types_;
  std::vector<Group> global_;
  std::unordered_map<PartitionKey, std::vector<Group>, PartitionKeyHash> by_partition_;
  std::unordered_map<std::string_view, Indices> by_path_;
};

}  // namespace bergy::table
