#pragma once

#include <string>
#include <vector>

#include "bergy/definitions.h"
#include "format/table_metadata.h"

// From what is stored back to what a statement would say.
namespace bergy::sql {

TableDefinition definition_of(const format::TableMetadata& metadata);

/// Statements that would make the table or the view again, without its rows.
std::string create_statement(const Identifier& name, const format::TableMetadata& metadata);
std::string create_statement(const Identifier& name, const ViewDefinition& view);

/// Such as `hour(placed_at)` or `id DESC NULLS LAST`.
std::string to_sql(const PartitionTerm& term, const Schema& schema);
std::string to_sql(const SortTerm& term, const Schema& schema);

}  // namespace bergy::sql
