// What lies behind the public handles.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "bergy/catalog.h"
#include "table/transaction.h"

namespace bergy {

struct Catalog::Impl {
  std::shared_ptr<table::Catalog> catalog;
};

struct Table::Impl {
  Impl(std::shared_ptr<table::Catalog> in, Identifier named, TableState at);

  TableState state() const;
  /// Ignores a version older than the one that it is at, which a slower thread may bring.
  void move_to(const TableState& state);
  void refresh();

  /// Null if the table can only be read.
  const std::shared_ptr<table::Catalog> catalog;
  const Identifier name;

 private:
  void adopt(TableState state);

  mutable std::mutex mutex_;
  TableState state_;
};

struct Transaction::Impl {
  std::unique_ptr<table::Transaction> transaction;
  /// The handle that began it, which follows its commit.
  std::optional<Table> table;
};

namespace api {

/// The one friend of the public handles.
struct Access {
  template <typename Handle>
  static const auto& impl(const Handle& handle) {
    return handle.impl_;
  }

  template <typename Handle, typename... Arguments>
  static Handle make(Arguments&&... arguments) {
    return Handle(std::make_shared<typename Handle::Impl>(std::forward<Arguments>(arguments)...));
  }

  /// A second handle on the transaction, for a builder to hold.
  static Transaction share(const Transaction& transaction) { return Transaction(transaction.impl_); }
};

/// Commits them together, and moves their tables' handles on.
void commit_together(const std::vector<Transaction*>& transactions);

}  // namespace api
}  // namespace bergy
