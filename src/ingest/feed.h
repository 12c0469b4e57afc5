// What a load reads and checks when it upserts.
#pragma once

#include "bergy/definitions.h"
#include "bergy/row_changes.h"
#include "ingest/values/row_builder.h"

namespace bergy::ingest {

/// Makes the keys the identifier fields of a new table.
void require_keys(TableDefinition& definition, const Identifier& table, const UpsertOptions& upsert);

/// The options with the names that the schema has, where the user spelt them otherwise.
UpsertOptions with_names_of(const Schema& schema, UpsertOptions upsert);

/// The input's fields, less those that only steer the upsert.
std::vector<Field> without_steering_fields(std::vector<Field> fields, const UpsertOptions& upsert);

/// The table's columns, and those of the input that only steer the upsert. `input_fields` may take a
/// pass over the input, and is asked only if the table lacks the ordering column.
Schema feed_schema(const Schema& table, const UpsertOptions& upsert, bool has_events,
                   const std::function<std::vector<Field>()>& input_fields);

/// Refuses a row with an unknown operation, and one that stores NULL in a required column, where the line is
/// still known. Null if there is no column of operations.
RowCheck feed_check(const Schema& table, const UpsertOptions& upsert);

}  // namespace bergy::ingest
