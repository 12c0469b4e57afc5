// Keeps the SQL catalog's database in a local SQLite file, and recognises such a file.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "catalog/sql/database.h"

namespace bergy::catalog {

/// In place of a path: a database that lasts as long as its object.
inline constexpr std::string_view kInMemory = ":memory:";

/// The file and its folder are made by the first transaction.
std::unique_ptr<Database> open_sqlite(std::string path);

/// Whether the file is a SQLite database with a catalog in it, or one that is too busy or damaged to tell.
bool is_catalog_database(const std::string& path);

}  // namespace bergy::catalog
