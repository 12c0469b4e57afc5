// Reads and writes the JSON of schemas, single values, partition fields and sort orders.
#pragma once

#include "base/json.h"
#include "bergy/partitioning.h"
#include "bergy/types.h"

namespace bergy {

Schema schema_from_json(Json json);
void write_json(JsonWriter& out, const Schema& schema);

/// The specification's JSON single-value form.
Value value_from_json(Json json, const Type& type);
void write_json(JsonWriter& out, const Value& value, const Type& type);

/// The bare array of a spec's fields.
std::vector<PartitionField> partition_fields_from_json(Json json);
void write_json(JsonWriter& out, const std::vector<PartitionField>& fields);

SortOrder sort_order_from_json(Json json);
void write_json(JsonWriter& out, const SortOrder& order);

}  // namespace bergy
