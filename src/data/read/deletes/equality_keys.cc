#include "data/read/deletes/equality_keys.h"

#include <arrow/api.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <string>

namespace bergy::data {
namespace {

constexpr size_t kWordBits = 64;

/// The width of the key if it is a single integer, date or timestamp; otherwise 0.
size_t integer_width(std::span<const ArrayPtr> columns) {
  const arrow::DataType& type = *columns[0]->type();
  return columns.size() == 1 && (arrow::is_integer(type.id()) || arrow::is_temporal(type.id()))
             ? type.byte_width()
             : 0;
}

}  // namespace

void EqualityKeys::add(std::span<const ArrayPtr> columns, int64_t sequence_number) {
  const std::unique_lock lock(mutex_);
  if (integer_width(columns) == sizeof(int32_t)) return add_integers<int32_t>(*columns[0], sequence_number);
  if (integer_width(columns) == sizeof(int64_t)) return add_integers<int64_t>(*columns[0], sequence_number);
  std::string key;
  for (int64_t row = 0; row < columns[0]->length(); ++row) {
    encode_row(columns, row, key);
    int64_t& deleted_at = encoded_.at(key, sequence_number);
    deleted_at = std::max(deleted_at, sequence_number);
  }
}

void EqualityKeys::find_deleted(std::span<const ArrayPtr> columns, int64_t sequence_number,
                                std::vector<uint32_t>& rows) {
  std::shared_lock lock(mutex_);
  while (!is_indexed_for(sequence_number)) {
    lock.unlock();
    index_for(sequence_number);
    lock.lock();
  }
  if (integer_width(columns) == sizeof(int32_t))
    return find_integers<int32_t>(*columns[0], sequence_number, rows);
  if (integer_width(columns) == sizeof(int64_t))
    return find_integers<int64_t>(*columns[0], sequence_number, rows);
  std::string key;
  for (int64_t row = 0; row < columns[0]->length(); ++row) {
    encode_row(columns, row, key);
    const int64_t* deleted_at = encoded_.find(key);
    if (deleted_at != nullptr && *deleted_at > sequence_number) rows.push_back(row);
  }
}

template <typename Integer>
void EqualityKeys::add_integers(const arrow::Array& column, int64_t sequence_number) {
  const auto* keys = column.data()->GetValues<Integer>(1);
  const bool has_nulls = column.null_count() > 0;
  if (has_nulls) null_deleted_at_ = std::max(null_deleted_at_, sequence_number);
  oldest_delete_ = std::min(oldest_delete_, sequence_number);
  for (int64_t row = 0; row < column.length(); ++row) {
    if (has_nulls && column.IsNull(row)) continue;
    integers_.push_back({keys[row], sequence_number});
    lowest_ = std::min<int64_t>(lowest_, keys[row]);
    highest_ = std::max<int64_t>(highest_, keys[row]);
  }
}

template <typename Integer>
void EqualityKeys::find_integers(const arrow::Array& column, int64_t sequence_number,
                                 std::vector<uint32_t>& rows) const {
  const auto* keys = column.data()->GetValues<Integer>(1);
  const auto length = static_cast<uint32_t>(column.length());
  const size_t first = rows.size();
  if (!integers_.empty()) {
    // With no branch on the key, which the processor could not predict.
    rows.resize(first + length);
    uint32_t* out = rows.data() + first;
    const uint64_t* bitmap = bitmap_.data();
    const uint64_t mask = (bitmap_.size() * kWordBits) - 1;
    const auto lowest = static_cast<uint64_t>(lowest_);
    const uint64_t span = static_cast<uint64_t>(highest_) - lowest;
    for (uint32_t row = 0; row < length; ++row) {
      const auto key = static_cast<uint64_t>(int64_t{keys[row]});
      *out = row;
      out += (bitmap[(key & mask) / kWordBits] >> (key % kWordBits)) &
             static_cast<uint64_t>(key - lowest <= span);
    }
    if (!bitmap_decides(sequence_number)) {
      out = std::remove_if(rows.data() + first, out, [&](uint32_t row) {
        return table_[slot_of(keys[row])].deleted_at <= sequence_number;
      });
    }
    rows.resize(out - rows.data());
  }
  if (column.null_count() == 0) return;
  const auto found = rows.begin() + static_cast<ptrdiff_t>(first);
  rows.erase(std::remove_if(found, rows.end(), [&](uint32_t row) { return column.IsNull(row); }), rows.end());
  if (null_deleted_at_ <= sequence_number) return;
  for (uint32_t row = 0; row < length; ++row) {
    if (column.IsNull(row)) rows.push_back(row);
  }
}

bool EqualityKeys::bitmap_decides(int64_t sequence_number) const {
  return sequence_number < oldest_delete_ &&
         static_cast<uint64_t>(highest_) - static_cast<uint64_t>(lowest_) < bitmap_.size() * kWordBits;
}

bool EqualityKeys::is_indexed_for(int64_t sequence_number) const {
  return keys_in_bitmap_ == integers_.size() &&
         (keys_in_table_ == integers_.size() || bitmap_decides(sequence_number));
}

void EqualityKeys::index_for(int64_t sequence_number) {
  const std::unique_lock lock(mutex_);
  fill_bitmap();
  if (!bitmap_decides(sequence_number)) fill_table();
}

void EqualityKeys::fill_bitmap() {
  const uint64_t span = static_cast<uint64_t>(highest_) - static_cast<uint64_t>(lowest_);
  const size_t words = std::bit_ceil(std::min<uint64_t>((span / kWordBits) + 1, integers_.size()));
  if (words > bitmap_.size()) {
    bitmap_.assign(words, 0);
    keys_in_bitmap_ = 0;
  }
  const uint64_t mask = (bitmap_.size() * kWordBits) - 1;
  for (; keys_in_bitmap_ < integers_.size(); ++keys_in_bitmap_) {
    const auto key = static_cast<uint64_t>(integers_[keys_in_bitmap_].key);
    bitmap_[(key & mask) / kWordBits] |= uint64_t{1} << (key % kWordBits);
  }
}

void EqualityKeys::fill_table() {
  const size_t slots = std::bit_ceil((integers_.size() * 3 / 2) + 2);
  if (slots > table_.size()) {
    table_.assign(slots, {});
    keys_in_table_ = 0;
  }
  for (; keys_in_table_ < integers_.size(); ++keys_in_table_) {
    const IntegerKey& added = integers_[keys_in_table_];
    IntegerKey& slot = table_[slot_of(added.key)];
    slot = {added.key, std::max(slot.deleted_at, added.deleted_at)};
  }
}

size_t EqualityKeys::slot_of(int64_t key) const {
  constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  const size_t mask = table_.size() - 1;
  size_t index = (static_cast<uint64_t>(key) * kGoldenRatio) >> std::countl_zero(mask);
  while (table_[index].deleted_at != kNever && table_[index].key != key) index = (index + 1) & mask;
  return index;
}

}  // namespace bergy::data
