// Says which rows a record stands for, from its value, its key and its place in the topic.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "ingest/names.h"
#include "ingest/records/record_context.h"
#include "ingest/text/debezium.h"

namespace bergy::ingest {

/// The column of operations of an upsert whose user has named none.
inline constexpr std::string_view kRecordOperationColumn = "__operation";

class RecordCells {
 public:
  using Visitor = std::function<void(const Cell& row)>;

  /// `table` is null if there is none yet. With `events`, the records are change events. The arguments must
  /// outlast this.
  RecordCells(RecordContext& context, const Schema* table, const std::optional<UpsertOptions>& upsert,
              EventSource* events);

  /// Returns whether there was any. Throws CellError.
  bool visit_rows(const StreamRecord& record, const Visitor& visit);

 private:
  /// A column that each row must have.
  struct Needed {
    std::string name;
    /// As the last row that had it spelt it.
    std::string spelling;
    /// Of a part of the key: its column is `binary` or `fixed`.
    bool takes_bytes = false;

    const Cell* find_in(const Cell& object);
  };

  bool visit_events(const StreamRecord& record, const Visitor& visit);
  void add_record_columns(const StreamRecord& record);
  Cell key_column(const StreamRecord& record);
  void add_operation(bool deletes);
  void add_missing_keys(const StreamRecord& record);
  Cell part_of_key(const StreamRecord& record, Needed& needed);
  /// These two are for a record that follows a gap, and whose row is in `row_`.
  void forget_unchanged_values();
  void require_whole_row() const;

  RecordContext& context_;
  const std::optional<UpsertOptions>& upsert_;
  EventSource* events_;
  MessageReader read_event_;
  std::vector<Needed> keys_;
  size_t key_count_ = 0;
  std::optional<Needed> order_;
  std::vector<Needed> required_;
  /// The columns whose values a row that lacks them keeps.
  Names kept_;
  bool stores_key_as_bytes_ = false;
  /// The row that is being put together, and what its added cells point to.
  Cell row_;
  /// The record's key, once it has been needed.
  const Cell* key_ = nullptr;
  Cell renamed_key_;
  std::deque<Value> values_;
};

}  // namespace bergy::ingest
