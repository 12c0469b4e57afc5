// Connects the SQL catalog to a PostgreSQL server through libpq.
#pragma once

#include <memory>
#include <string>

#include "bergy/snapshot.h"
#include "catalog/sql/database.h"

namespace bergy::catalog {

/// `uri` is libpq's, SQLAlchemy's or JDBC's. Takes `jdbc.user` and `jdbc.password`. Connects on first use.
std::unique_ptr<Database> open_postgres(const std::string& uri, const Properties& properties);

}  // namespace bergy::catalog
