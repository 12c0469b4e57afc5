// Lets the layers above get at what a public handle wraps, and wrap their own.
#pragma once

#include <memory>

#include "bergy/catalog.h"
#include "bergy/engine/transactions.h"
#include "table/catalog.h"
#include "table/transaction.h"

namespace bergy::api {

/// From the public handles to what they wrap. The results last as long as the handle.
const std::shared_ptr<table::Catalog>& internal(const Catalog& catalog);
table::Transaction& internal(const Transaction& transaction);

/// And back.
Catalog wrap(std::shared_ptr<table::Catalog> catalog);
Transaction wrap(std::unique_ptr<table::Transaction> transaction);

}  // namespace bergy::api
