// Holds the transactions and table versions that Python's objects refer to.
#pragma once

#include <memory>
#include <mutex>

#include "bergy/bergy.h"
#include "bergy/engine/table_state.h"
#include "native/calls.h"

namespace bergy::python {

/// A Transaction that Python's threads may share.
class SharedTransaction {
 public:
  explicit SharedTransaction(Transaction transaction) : transaction_(std::move(transaction)) {}

  /// As `call`, with the transaction to itself.
  template <typename Step>
  auto run(const Step& step, const Interrupts& interrupts = {}) {
    return call(
        [&] {
          const std::scoped_lock lock(mutex_);
          return step(transaction_);
        },
        interrupts);
  }

  /// For a commit of several, which locks them all first.
  std::recursive_mutex& mutex() { return mutex_; }
  Transaction& get() { return transaction_; }

 private:
  std::recursive_mutex mutex_;
  Transaction transaction_;
};

using TransactionPtr = std::shared_ptr<SharedTransaction>;

/// A table at one moment, which later commits do not change.
struct Version {
  TableState state;
};

/// Reads the attributes of a `_WriteOptions`.
WriteOptions write_options_from(nb::handle options, const Interrupts& interrupts);
/// From the `_UpsertOptions` of bergy.table.transaction.
UpsertOptions upsert_options_from(nb::handle options);

}  // namespace bergy::python
