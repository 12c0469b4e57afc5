// Lets a query read rows that the caller supplies, such as a data frame from Python.
#pragma once

#include <map>
#include <string>

#include "sql/session/session.h"

namespace duckdb {
class DatabaseInstance;
}

namespace bergy::sql {

using Inputs = std::map<std::string, Input>;

/// Adds the table function behind `input_query`.
void register_input_function(duckdb::DatabaseInstance& database);
/// Reads the input of this name, as it is when the query is bound.
std::string input_query(const std::string& name);

}  // namespace bergy::sql
