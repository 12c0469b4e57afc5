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

  /// These two warn, once, of a tombstone that is passed over.
  void skip_tombstone_of_append(const StreamRecord& record);
  void skip_tombstone_of_unknown_table(const StreamRecord& record);

  const ReadOptions options;
  const std::string topic;
  const std::vector<RecordColumn> columns;
  SchemaCache schemas;
  PayloadParser values;
  PayloadParser keys;
  /// Some record of the stream was a change event.
  bool has_had_events;

 private:
  void warn_of_tombstone(const StreamRecord& record, const std::string& remark);

  std::map<int32_t, std::string> partition_names_;
  std::set<std::string> remarks_;
};

}  // namespace bergy::ingest
