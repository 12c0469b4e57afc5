// An interval tree that searches delete files by the bounds of their keys.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bergy/spec/pruning.h"

namespace bergy::table {

/// Finds the delete files whose keys may meet a data file's, in time that follows the number found.
/// Safe to share between threads.
class RangeTree {
 public:
  /// What one file holds of each key column.
  using Ranges = std::vector<ValueRange>;

  struct Entry {
    Ranges keys;
    int64_t sequence_number = 0;
    /// The caller's name for the file.
    size_t index = 0;
  };

  /// All have the same key columns.
  explicit RangeTree(std::vector<Entry> entries);

  /// Adds to `found` the entries, of this sequence number or later, that may share a value with `keys` in
  /// every column.
  void find(Ranges keys, int64_t lowest_sequence_number, std::vector<size_t>& found) const;

 private:
  // The root of a span of nodes is its middle, and its `hull` encloses them all.
  struct Node {
    Entry entry;
    Entry hull;
  };

  static const Entry& enclose(std::span<Node> nodes);
  static void search(std::span<const Node> nodes, const Entry& wanted, std::vector<size_t>& found);

  std::vector<Node> nodes_;
};

}  // namespace bergy::table
