// Indexes the keys of many equality delete files, so that a row needs one look-up.
#pragma once

#include <cstdint>
#include <limits>
#include <shared_mutex>
#include <span>
#include <vector>

#include "bergy/arrow/types.h"
#include "data/read/deletes/row_keys.h"

namespace bergy::data {

/// The keys of all equality delete files that have one scope and one set of key fields, each with the
/// highest sequence number that deleted it. A row thus costs one look-up, however many files apply to it.
/// Safe to share between threads.
class EqualityKeys {
 public:
  /// `columns` are the key fields, in the same order and types in every call.
  void add(std::span<const ArrayPtr> columns, int64_t sequence_number);
  /// Appends to `rows` those whose key was deleted after `sequence_number`.
  void find_deleted(std::span<const ArrayPtr> columns, int64_t sequence_number, std::vector<uint32_t>& rows);

 private:
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::min();

  struct IntegerKey {
    int64_t key = 0;
    int64_t deleted_at = kNever;
  };

  template <typename Integer>
  void add_integers(const arrow::Array& column, int64_t sequence_number);
  template <typename Integer>
  void find_integers(const arrow::Array& column, int64_t sequence_number, std::vector<uint32_t>& rows) const;
  bool is_indexed_for(int64_t sequence_number) const;
  void index_for(int64_t sequence_number);
  void fill_bitmap();
  void fill_table();
  size_t slot_of(int64_t key) const;
  bool bitmap_decides(int64_t sequence_number) const;

  std::shared_mutex mutex_;
  /// Every key that is not a single integer.
  KeyMap encoded_;

  // Single integers are listed as they come, and indexed when first looked for. The bitmap has the low bits
  // of each key. It rules most rows out, and for dense keys, such as serial
  // numbers, it is exact, so that the hash table is never built.
  std::vector<IntegerKey> integers_;
  int64_t lowest_ = std::numeric_limits<int64_t>::max();
  int64_t highest_ = std::numeric_limits<int64_t>::min();
  int64_t oldest_delete_ = std::numeric_limits<int64_t>::max();
  int64_t null_deleted_at_ = kNever;
  std::vector<uint64_t> bitmap_;
  size_t keys_in_bitmap_ = 0;
  std::vector<IntegerKey> table_;
  size_t keys_in_table_ = 0;
};

}  // namespace bergy::data
