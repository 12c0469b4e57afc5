#include "sql/guards/suspended_optimizers.h"

#include <duckdb/main/client_context_state.hpp>

#include <utility>

#include "base/runtime/cancellation.h"

namespace bergy::sql {

/// A session's use of the setting. A query that fails while it is optimised never gets to `resume`.
class SuspendedOptimizers::Use final : public duckdb::ClientContextState {
 public:
  static Use& of(duckdb::ClientContext& context) {
    return *context.registered_state->GetOrCreate<Use>("bergy_suspended_optimizers");
  }

  using ClientContextState::QueryEnd;
  void QueryEnd() override {
    if (used != nullptr) std::exchange(used, nullptr)->end_use();
  }

  SuspendedOptimizers* used = nullptr;
};

void SuspendedOptimizers::suspend(duckdb::ClientContext& context, const Optimizers& optimizers) {
  Use& use = Use::of(context);
  use.QueryEnd();
  begin_use(context, optimizers);
  use.used = this;
}

void SuspendedOptimizers::resume(duckdb::ClientContext& context) { Use::of(context).QueryEnd(); }

void SuspendedOptimizers::begin_use(duckdb::ClientContext& context, const Optimizers& optimizers) {
  const auto stop_if_interrupted = [&] {
    if (context.interrupted) throw duckdb::InterruptException();
  };
  std::unique_lock place(queue_, std::try_to_lock);
  while (!place.owns_lock() && !place.try_lock_for(kCancelCheckInterval)) stop_if_interrupted();
  std::unique_lock lock(mutex_);
  while (!unused_.wait_for(lock, kCancelCheckInterval, [&] { return users_ == 0 || wanted_ == optimizers; }))
    stop_if_interrupted();
  if (users_ == 0) {
    wanted_ = optimizers;
    for (const duckdb::OptimizerType optimizer : optimizers) {
      if (disabled_.contains(optimizer)) continue;
      Optimizers::node_type& spare = spare_nodes_[optimizer];
      if (spare.empty()) {
        disabled_.insert(optimizer);
      } else {
        disabled_.insert(std::move(spare));
      }
      added_.push_back(optimizer);
    }
  }
  ++users_;
}

void SuspendedOptimizers::end_use() {
  const std::scoped_lock lock(mutex_);
  if (--users_ > 0) return;
  for (const duckdb::OptimizerType optimizer : added_) spare_nodes_[optimizer] = disabled_.extract(optimizer);
  added_.clear();
  unused_.notify_all();
}

}  // namespace bergy::sql
