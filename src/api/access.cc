#include "api/access.h"

#include "api/handles.h"

namespace bergy::api {

const std::shared_ptr<table::Catalog>& internal(const Catalog& catalog) {
  return Access::impl(catalog)->catalog;
}

table::Transaction& internal(Transaction& transaction) {
  const auto& impl = Access::impl(transaction);
  if (impl == nullptr) throw InvalidInputError("the transaction was moved from");
  return *impl->transaction;
}

table::TableState state_of(const Table& table) { return Access::impl(table)->state(); }

Catalog wrap(std::shared_ptr<table::Catalog> catalog) { return Access::make<Catalog>(std::move(catalog)); }

Transaction wrap(std::unique_ptr<table::Transaction> transaction) {
  return Access::make<Transaction>(std::move(transaction));
}

Table wrap(table::TableState state) { return Access::make<Table>(nullptr, Identifier(), std::move(state)); }

}  // namespace bergy::api
