// Tells Debezium's messages from plain records, by one record alone.
#pragma once

#include "ingest/records/record_context.h"

namespace bergy::ingest {

enum class MessageKind : uint8_t {
  kPlain,
  /// It has the fields of an event or a marker, but nothing that shows that it is Debezium's.
  kUnclear,
  /// A heartbeat, a transaction's marker, or a change of schema.
  kMarker,
  kEvent,
};

/// `message` is the record's value, without an envelope. It may parse the key.
MessageKind kind_of(const Cell& message, const StreamRecord& record, RecordContext& context);

}  // namespace bergy::ingest
