#include "api/access.h"

#include "api/handles.h"

namespace bergy::api {

const std::shared_ptr<table::Catalog>& internal(const Catalog& catalog) {
  return Access::impl(catalog)->catalog;
}

table::Transaction& internal(const Transaction& transaction) {
  const auto& impl = Access::impl(transaction);
  if (impl == nullptr) throw InvalidInputError("the transaction was moved from");
  return *impl->transaction;
}

Catalog wrap(std::shared_ptr<table::Catalog> catalog) { return Access::make<Catalog>(std::move(catalog)); }

Transaction wrap(std::unique_ptr<table::Transaction> transaction) {
  return Access::make<Transaction>(std::move(transaction));
}

}  // namespace bergy::api
