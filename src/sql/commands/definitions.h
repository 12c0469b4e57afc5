// From what is stored back to what a statement would say.
#pragma once

#include <string>
#include <vector>

#include "bergy/definitions.h"
#include "bergy/spec/table_metadata.h"
#include "sql/dialect/dialect.h"

namespace bergy::sql {

/// Statements that would make the table or the view again, without its rows.
std::string create_statement(const Identifier& name, const TableMetadata& metadata, Dialect dialect);
std::string create_statement(const Identifier& name, const ViewDefinition& view, Dialect dialect);

/// Such as `hour(placed_at)` or `id DESC NULLS LAST`.
std::string to_sql(const PartitionTerm& term, const Schema& schema);
std::string to_sql(const SortTerm& term, const Schema& schema);

}  // namespace bergy::sql
