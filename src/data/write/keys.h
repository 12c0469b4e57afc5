// What rows are grouped and ordered by.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <functional>

#include "bergy/partitioning.h"
#include "bergy/spec/partition_spec.h"
#include "data/write/columns.h"

namespace bergy::data {

using KeyArray = std::shared_ptr<arrow::BinaryArray>;

struct KeyColumn {
  /// Canonical and primitive.
  ArrayPtr values;
  bool descending = false;
  bool nulls_first = true;
};

/// For each row, bytes that compare as the row's values do. NULLs are equal to each other, as are NaNs,
/// which come last; -0.0 comes before 0.0. At least one column.
KeyArray encode_keys(const std::vector<KeyColumn>& columns);

/// The keys of a canonical batch of `schema` in a sort order that has fields.
KeyArray sort_keys(const arrow::RecordBatch& batch, const Schema& schema, const SortOrder& order);

/// Gives the keys of a canonical batch, on any thread. Empty for rows that keep their order.
using KeyMaker = std::function<KeyArray(const arrow::RecordBatch&)>;

/// Numbers the partitions that it meets, from 0. Safe to share between threads.
class Partitioner {
 public:
  /// Throws UnsupportedError if the spec has an unknown transform.
  Partitioner(Schema schema, PartitionSpec spec);

  /// The number of each row's partition. The batch's first columns are the schema's.
  std::vector<uint32_t> assign(const arrow::RecordBatch& batch);
  PartitionKey partition(uint32_t number) const;

 private:
  uint32_t number_of(std::vector<Value> values);

  Schema schema_;
  PartitionSpec spec_;
  mutable std::mutex mutex_;
  std::unordered_map<PartitionKey, uint32_t, PartitionKeyHash> numbers_;
  std::vector<const PartitionKey*> partitions_;
};

}  // namespace bergy::data
