// Reads Debezium's change events, with or without their schemas, as the rows that they store or delete.
#pragma once

#include "bergy/engine/change_events.h"
#include "ingest/text/json_rows.h"

namespace bergy::ingest {

/// The column that a row of a Debezium file has its operation in.
inline constexpr std::string_view kDebeziumOperationColumn = "__op";

/// The source must outlast the result.
MessageReader debezium_reader(const ReadOptions& options, EventSource& source);

/// The options for the rows that `debezium_reader` gives. Throws InvalidInputError if there are none.
UpsertOptions for_change_events(std::optional<UpsertOptions> upsert);

/// These two take a message without its envelope.
bool is_change_event(const Cell& event);
/// A tombstone, a heartbeat, a transaction's marker, a change of schema, or a logical decoding message.
bool carries_no_row(const Cell& event);

/// Goes by the first message that carries a row, if there is one.
bool are_change_events(const std::vector<std::string>& messages);

}  // namespace bergy::ingest
