#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bergy/row_changes.h"
#include "data/read/row_keys.h"
#include "data/write/sorter.h"
#include "format/filter.h"

namespace bergy::rows {

inline constexpr std::string_view kOperationNames =
    "c, r, i, u, d, create, read, insert, update, upsert or delete";

/// Nothing for a word that names no operation.
std::optional<bool> operation_deletes(std::string_view operation);

/// An upsert's input, cut down to the last event of each key. The keys stay in memory; the rows spill.
class ChangeFeed {
 public:
  struct Event {
    /// Among all rows of the input.
    int64_t row = 0;
    /// From encode_keys; empty without an ordering column.
    std::string_view order;
    bool deletes = false;
    // The caller's findings.
    bool stale = false;
    bool stored = false;
    std::optional<int64_t> row_id;
  };

  /// Reads all of `rows`. Throws InvalidInputError.
  ChangeFeed(const Schema& table_schema, arrow::RecordBatchReader& rows, const UpsertOptions& upsert,
             const WriteOptions& options);

  const std::vector<int32_t>& key_ids() const { return key_ids_; }
  /// If the table has the ordering column.
  std::optional<int32_t> ordering_id() const { return ordering_id_; }
  /// Every row with one of the keys passes it. `brief` gives ranges where the other may list values.
  format::Filter filter(bool brief) const;

  /// The keys of a canonical batch of any schema that has the key fields.
  data::KeyArray keys_of(const arrow::RecordBatch& batch, const Schema& schema) const;
  /// Null if the input lacks the key. Any number of threads may call it.
  Event* find(std::string_view key);

  /// Gives the input again, once, as batches of the table's columns, with each row's event; null for a row
  /// that another of its key overrules. NULLs in required fields have not been refused yet.
  void replay(
      const std::function<void(const data::BatchPtr& rows, std::span<const Event* const> events)>& consume);

 private:
  /// The values that the input has in one key column.
  struct KeyValues {
    Value lower;
    Value upper;
    /// Not all, if there are many.
    std::vector<Value> listed;
    bool has_null = false;
  };

  /// What all batches so far had in an ordering column of strings.
  struct OrderingTexts {
    bool are_numbers = true;
    std::string first;
    std::string of_other_length;
  };

  void bind_keys(const UpsertOptions& upsert);
  void bind_input(const arrow::Schema& input, const UpsertOptions& upsert);
  void add(const arrow::RecordBatch& input, int64_t memory_limit);
  void note_key_values(const arrow::RecordBatch& batch);
  bool deletes(const arrow::Array& operations, int64_t row) const;
  data::KeyArray orders_of(const arrow::RecordBatch& batch);
  void note_ordering_texts(const arrow::Array& texts);
  /// As text, `9` comes after `10`.
  void require_even_numbers() const;

  const Schema& table_schema_;
  /// The table's columns, all optional, then the operation and ordering columns that it lacks.
  Schema input_schema_;
  std::vector<int32_t> key_ids_;
  std::optional<int32_t> ordering_id_;
  std::optional<int32_t> input_ordering_id_;
  std::optional<int32_t> input_operation_id_;

  data::Sorter rows_;
  int64_t row_count_ = 0;
  /// What the views in `events_` point into.
  std::vector<data::KeyArray> orders_;
  std::vector<Event> events_;
  data::KeyMap event_of_key_;
  std::vector<KeyValues> key_values_;
  OrderingTexts ordering_texts_;
};

}  // namespace bergy::rows
