// What a load may change in a table that exists, and what it may not.
#pragma once

#include <string>
#include <vector>

#include "bergy/load.h"
#include "bergy/spec/table_metadata.h"

namespace bergy::ingest {

/// The same command may create a table and add to it, but it never changes one in passing. So this throws
/// InvalidInputError unless the table has the properties, and the partitioning and types of the options.
void require_as_defined(const TableMetadata& table, const std::string& name, const Properties& properties,
                        const LoadOptions& options);

/// Stages the fields that the table lacks or has narrower, and gives its new top-level columns.
std::vector<Field> merge_schema(Transaction& transaction, const std::vector<Field>& fields);

}  // namespace bergy::ingest
