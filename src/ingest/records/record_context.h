// What the batches of one stream share: the options, the schemas, and the parsers.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "bergy/engine/stream_records.h"
#include "ingest/records/payload.h"

namespace bergy::ingest {

struct RecordColumn {
  enum class Part : uint8_t { kTopic, kPartition, kOffset, kTimestamp, kKey };

  Part part;
  std::string name;
};

struct RecordContext {
  explicit RecordContext(RecordOptions given);

  /// It lasts as long as the context.
  Place place_of(const StreamRecord& record);
  RejectedRow rejected(const StreamRecord& record, std::string cause);
  RejectedRow rejected(const StreamRecord& record, const CellError& fault);
  /// The record's key, which it must have. Throws CellError.
  const Cell& key_of(const StreamRecord& record);

  /// Warns, once.
  void skip_tombstone_of_append(const StreamRecord& record);
  /// Those that the user has not been told for this table.
  std::vector<std::string> untold(const Identifier& table, std::vector<std::string> notes);

  const ReadOptions options;
  const std::string topic;
  const std::vector<RecordColumn> columns;
  const bool has_registry;
  const bool sets_bad_aside;
  SchemaCache schemas;
  PayloadParser values;
  PayloadParser keys;
  /// Some record of the stream was a change event.
  bool has_had_events;

 private:
  std::map<int32_t, std::string> partition_names_;
  bool has_skipped_tombstone_ = false;
  std::set<std::pair<Identifier, std::string>> told_;
};

/// For a tombstone among events of several tables, whose delete event may be gone.
CellError tombstone_of_unknown_table();

}  // namespace bergy::ingest
