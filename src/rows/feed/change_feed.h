// An upsert's input, read once: what each row does, to which key, and when.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes/fingerprint.h"
#include "bergy/row_changes.h"
#include "data/read/deletes/row_keys.h"
#include "data/write/keys.h"
#include "data/write/spool.h"
#include "rows/feed/gap_sets.h"
#include "rows/feed/key_filter.h"
#include "rows/feed/log_position.h"
#include "rows/feed/order_values.h"

namespace bergy::rows {

/// Whether a field's values have an order, and a row has only one of them.
bool is_comparable(const Schema& schema, const Field& field);
bool can_be_key(const Schema& schema, const Field& field);

/// Strings, one after another in one buffer.
class PackedStrings {
 public:
  void push_back(std::string_view text) { ends_.push_back(bytes_.append(text).size()); }
  /// Empty past the last.
  std::string_view operator[](size_t index) const {
    if (index >= ends_.size()) return {};
    return {bytes_.data() + start(index), bytes_.data() + ends_[index]};
  }
  char* data(size_t index) { return bytes_.data() + start(index); }

 private:
  size_t start(size_t index) const { return index == 0 ? 0 : ends_[index - 1]; }

  std::string bytes_;
  std::vector<size_t> ends_;
};

/// What two inputs must share for their keys and orders to be compared.
struct FeedBasis {
  std::vector<int32_t> key_ids;
  std::string key_types;
  /// In small letters; empty for the places in a log.
  std::string ordering_name;
  /// 0 unless the table has that column.
  int32_t ordering_id = 0;
  OrderKind order_kind;
};

/// Events and keys are numbered from 0, as they come. They stay in memory; the rows spill.
class ChangeFeed {
 public:
  enum class Action : uint8_t {
    kStore,
    /// These two store too. They are told apart only in a log.
    kCreate,
    kSnapshotRead,
    kDelete,
    kOldRow,
  };

  struct Event {
    int32_t key;
    /// In `gaps()`.
    int32_t gaps;
    Action action;
    /// Of an old row; see may_have_filler_for_key.
    bool may_lack_key;

    bool deletes() const { return action >= Action::kDelete; }
  };

  /// Reads all of `rows`. The schema must outlast this. `source` is null unless they are change events.
  /// Throws InvalidInputError.
  ChangeFeed(const Schema& table_schema, arrow::RecordBatchReader& rows, const UpsertOptions& upsert,
             const WriteOptions& options, const EventSource* source = nullptr);

  const Schema& table_schema() const { return table_schema_; }
  /// The table's columns with nothing required, since a row that deletes has only its key.
  const Schema& row_schema() const { return row_schema_; }
  /// A row of that schema for each event.
  const data::Spool& rows() const { return rows_; }
  const std::vector<Event>& events() const { return events_; }
  const std::optional<SourceLog>& log() const { return log_; }

  const GapSets& gaps() const { return gaps_; }
  /// Whether some row that stores leaves a field open.
  bool has_gaps() const { return has_gaps_; }

  const std::vector<int32_t>& key_ids() const { return key_ids_; }
  int32_t key_count() const { return key_count_; }
  /// For each row of the key's canonical columns, the number of its key, or -1 if the input lacks it.
  /// Any number of threads may call it.
  std::vector<int32_t> find(std::span<const data::ArrayPtr> key_columns) const;
  /// For each key, from `hash_rows`.
  const std::vector<uint32_t>& key_hashes() const { return key_hashes_; }
  /// Every row with one of the keys passes it. `brief` gives ranges where the other may list values.
  Filter filter(bool brief) const;
  /// Whether the ranges of the keys take in most of the file's, as far as its bounds tell.
  bool spans_most_of(const DataFile& file) const;

  /// Bytes that compare as the events are ordered: by their place in the log, or else by the ordering column.
  std::string_view order(size_t event) const { return has_positions_ ? positions_[event] : versions_[event]; }
  /// The same for the ordering column alone; empty if the event has no value there.
  std::string_view version(size_t event) const { return versions_[event]; }
  /// If the table has the ordering column.
  std::optional<int32_t> ordering_id() const { return ordering_id_; }
  /// Of its versions.
  OrderKind order_kind() const { return order_kind_; }
  /// Throws InvalidInputError unless versions of both kinds can be compared. `where` says who has `other`.
  OrderKind require_common_kind(OrderKind own, OrderKind other, std::string_view where) const;

  bool has_positions() const { return has_positions_; }
  /// By the source's clock, for an event with a position.
  int64_t time_ms(size_t event) const { return times_ms_[event]; }
  /// Settles the positions that are kAfterSnapshot. `earlier` is the transaction of the newest snapshot
  /// before this input, as `order` spells it, or empty. Gives that of the newest now.
  std::string place_after_snapshots(std::string earlier);

  /// Whether it has both operations and an order, so that the table remembers them.
  bool is_ordered_feed() const { return input_operation_id_ && (has_positions_ || input_ordering_id_); }
  /// For such a feed.
  FeedBasis basis() const;
  /// For such a feed, those of its keys.
  const std::vector<Fingerprint>& fingerprints() const { return fingerprints_; }

 private:
  void bind_input(const arrow::Schema& input, const UpsertOptions& upsert);
  void add(const arrow::RecordBatch& input);
  void add_positions(const arrow::BinaryArray& positions);
  void add_versions(const data::ArrayPtr& values);
  int32_t add_key(const arrow::BinaryArray& keys, int64_t row, uint32_t hash);
  Action action_of(const arrow::Array& operations, int64_t row) const;
  void add_events(const arrow::RecordBatch& batch);

  const Schema& table_schema_;
  std::optional<SourceLog> log_;
  Schema row_schema_;
  /// The same, then the columns that only steer the upsert.
  Schema input_schema_;
  std::vector<int32_t> key_ids_;
  std::optional<int32_t> ordering_id_;
  std::optional<int32_t> input_ordering_id_;
  std::optional<int32_t> input_operation_id_;

  data::Spool rows_;
  std::vector<Event> events_;
  GapSets gaps_;
  bool has_gaps_ = false;

  data::KeyMap number_of_key_;
  int32_t key_count_ = 0;
  std::vector<uint32_t> key_hashes_;
  std::vector<Fingerprint> fingerprints_;
  std::vector<KeyValues> key_values_;

  bool has_positions_ = false;
  PackedStrings positions_;
  std::vector<int64_t> times_ms_;
  PackedStrings versions_;
  OrderKind order_kind_;
};

}  // namespace bergy::rows
