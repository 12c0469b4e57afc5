#include "sync/kafka/group_offsets.h"

#include "base/formatted.h"
#include "base/runtime/warnings.h"

namespace bergy::syncing::kafka {

void GroupOffsets::set(Offsets offsets) {
  const std::scoped_lock lock(mutex_);
  waiting_ = std::move(offsets);
}

void GroupOffsets::pass_on(Cluster& cluster, std::chrono::milliseconds patience) {
  const auto await = [&] {
    const std::optional<std::string> failure = cluster.await_published(patience);
    if (!failure) return;
    sent_.clear();
    if (std::exchange(has_warned_, true)) return;
    warn(formatted("cannot commit offsets to the consumer group {}, which only monitors of lag need: {}",
                   group_, *failure));
  };
  await();
  {
    const std::scoped_lock lock(mutex_);
    if (!waiting_ || cluster.is_publishing()) return;
    Offsets offsets = *std::exchange(waiting_, std::nullopt);
    if (!sent_.empty() && has_reached(sent_, offsets) && has_reached(offsets, sent_)) return;
    cluster.publish(offsets);
    sent_ = std::move(offsets);
  }
  await();
}

}  // namespace bergy::syncing::kafka
