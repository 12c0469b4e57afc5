// Keeps one database or schema from replacing the rows that a sync has taken from another.
#pragma once

#include <string>

#include "sync/postgres/protocol/connection.h"
#include "sync/postgres/settings.h"
#include "sync/postgres/tables/source_table.h"

namespace bergy::syncing::postgres {

/// Tells the database from all others, except its physical copies. Each membership begins with it.
std::string read_database_mark(const Settings& settings, Connection& connection);

/// Throws if the table's target is synced from another database or schema, and has not been handed over to
/// this one. It changes nothing, so the other database's sync goes on.
void require_same_origin(const Settings& settings, const std::string& database_mark,
                         const SourceTable& table);

/// Lets this database replace the rows that its tables' targets have from another. False if none has any.
bool hand_over_targets(const Settings& settings, Connection& connection);

}  // namespace bergy::syncing::postgres
