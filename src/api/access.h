#pragma once

#include <memory>

#include "bergy/catalog.h"
#include "table/catalog.h"
#include "table/transaction.h"

namespace bergy::api {

/// From the public handles to what they wrap. The results last as long as the handle.
const std::shared_ptr<table::Catalog>& internal(const Catalog& catalog);
table::Transaction& internal(Transaction& transaction);
/// The version that the handle is at.
table::TableState state_of(const Table& table);

/// And back.
Catalog wrap(std::shared_ptr<table::Catalog> catalog);
Transaction wrap(std::unique_ptr<table::Transaction> transaction);
/// A table that can be read but not changed.
Table wrap(table::TableState state);

}  // namespace bergy::api
