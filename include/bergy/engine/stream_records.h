// The loader for the records of a stream, such as a Kafka topic: JSON, Debezium's events, and Avro.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/engine/loading.h"
#include "bergy/error.h"
#include "bergy/load.h"

namespace bergy {

namespace ingest {
struct RecordContext;
class RecordCollector;
}  // namespace ingest

struct StreamRecord {
  std::optional<std::string_view> key;
  /// Absent in a tombstone.
  std::optional<std::string_view> value;
  int32_t partition = 0;
  int64_t offset = 0;
  std::optional<int64_t> time_ms;
  /// A compaction may have removed the last record before it that had its key, before that was read.
  bool follows_gap = false;
};

/// What a schema registry has under the id that a key or a value starts with.
struct RegisteredSchema {
  /// Otherwise what follows the id is JSON.
  bool is_avro = true;
  /// The schemas that it refers to, and last itself.
  std::vector<std::string> texts;
};

struct RecordOptions {
  /// New fields always become columns. The options that are about files are refused.
  LoadOptions load;
  /// For messages, and for a column.
  std::string topic;
  /// `topic`, `partition`, `offset`, `timestamp` or `key`, for the column `kafka_PART`; or `PART=COLUMN`.
  std::vector<std::string> record_columns;
  /// May be empty. A NotFoundError or an UnsupportedError makes the record a bad one; others are passed on.
  std::function<RegisteredSchema(int32_t id)> find_schema;
  /// The stream goes on after a bad record.
  bool sets_bad_aside = false;
};

/// What all the batches of a stream share. It and its RecordRows are for one thread at a time.
class RecordReader {
 public:
  /// Throws InvalidInputError for options that do not apply.
  explicit RecordReader(RecordOptions options);

  /// Throws InvalidInputError if the options describe another table than this one.
  void check_table(const Table& table) const;

  /// The text of a field such as `source.table`, from the value or else the key. Nothing for a record that
  /// changes no table. Throws BadRecordError.
  std::optional<std::string> text_of(const StreamRecord& record, std::string_view field);
  /// Says that the stream is known to have change events, whose tombstones have no field to go by.
  void expect_events();

  RejectedRow rejected(const StreamRecord& record, std::string cause) const;

 private:
  friend class RecordRows;
  std::shared_ptr<ingest::RecordContext> context_;
};

/// The message is the cause alone.
class BadRecordError : public InvalidInputError {
 public:
  using InvalidInputError::InvalidInputError;
};

/// The table that records are read for.
struct RecordTarget {
  Identifier name;
  /// Absent if it does not exist yet.
  std::optional<Schema> schema;
  /// Of one that exists.
  int format_version = 2;
  /// Whether its records are change events, if earlier ones have shown that.
  std::optional<bool> has_events;
};

/// A batch of records, ready to be written.
struct RecordChange {
  /// The records that store or remove a row.
  int64_t row_count = 0;
  std::vector<RejectedRow> rejected;
  std::optional<bool> has_events;
  /// Set if the table is new and there are rows for it.
  std::optional<TableDefinition> definition;
  bool changes_schema = false;
  /// The new top-level columns.
  std::vector<Field> new_columns;
  /// What was inferred or altered. Each is given once for a table.
  std::vector<std::string> notes;

  /// Whether a table has the columns that the records were read for. If not, they must be read again.
  std::function<bool(const Schema&)> fits;
  /// Stages the new columns and the rows, with the options in its last snapshot. Any thread may call it, any
  /// number of times. Null if there are no rows.
  std::function<void(Transaction&, const WriteOptions&)> write;
};

/// Collects one batch for one table. Records that fit the table's columns become rows as they come; the
/// types of new columns are found at the end, from all the records that have them.
class RecordRows {
 public:
  RecordRows(const RecordReader& reader, RecordTarget target);

  /// Copies what it needs.
  void add(const StreamRecord& record);
  /// Call it once. Throws InvalidInputError for a fault that is no single record's.
  RecordChange finish();

 private:
  std::shared_ptr<ingest::RecordCollector> collector_;
};

}  // namespace bergy
