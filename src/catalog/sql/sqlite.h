#pragma once

#include <memory>
#include <string>

#include "catalog/sql/database.h"

namespace bergy::catalog {

/// The file and its folder are made by the first transaction.
std::unique_ptr<Database> open_sqlite(std::string path);

}  // namespace bergy::catalog
