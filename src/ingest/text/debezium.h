// Reads Debezium's change events, with or without their schemas, as the rows that they store or delete.
#pragma once

#include "bergy/engine/change_events.h"
#include "ingest/text/json_rows.h"

namespace bergy::ingest {

/// The column that a row of a Debezium file has its operation in.
inline constexpr std::string_view kDebeziumOperationColumn = "__op";

/// The source must outlast the result.
MessageReader debezium_reader(const ReadOptions& options, EventSource& source);

/// The name that an upsert's ordering column has in the rows: `source_lsn`.
std::string debezium_ordering_column(std::string ordering);

/// Goes by the first message that carries a row, if there is one.
bool are_change_events(const std::vector<std::string>& messages);

}  // namespace bergy::ingest
