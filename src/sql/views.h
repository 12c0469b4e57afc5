#pragma once

#include <string>
#include <vector>

#include "bergy/definitions.h"
#include "sql/dialect/statements.h"
#include "sql/dialect/translate.h"

namespace bergy::sql {

/// `columns` are those of the statement's query.
ViewDefinition define_view(const CreateView& create, std::vector<Field> columns, Namespace default_namespace);

/// Of a view's queries, the one in the dialect that is closest to ours.
const ViewQuery& closest_query(const ViewDefinition& view);
/// That query for DuckDB, cut to the columns that the view was defined with.
std::string query_of(const ViewDefinition& view, const TableNamer& name_table);

/// The view's properties without those that are bergy's own record.
Properties visible_properties(const ViewDefinition& view);

}  // namespace bergy::sql
