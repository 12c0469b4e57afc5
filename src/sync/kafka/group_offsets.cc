#include "sync/kafka/group_offsets.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"

namespace bergy::syncing::kafka {
namespace {

constexpr std::chrono::milliseconds kPauseAfterFailure{200};
constexpr int kMostQuietFailures = 50;

/// As after a restart, or for a cluster's first group.
bool is_coordinator_moving(rd_kafka_resp_err_t code) {
  return code == RD_KAFKA_RESP_ERR_NOT_COORDINATOR || code == RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE ||
         code == RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS || code == RD_KAFKA_RESP_ERR__TRANSPORT ||
         code == RD_KAFKA_RESP_ERR__TIMED_OUT;
}

}  // namespace

void GroupOffsets::set(Offsets offsets) {
  const std::scoped_lock lock(mutex_);
  newest_ = std::move(offsets);
}

void GroupOffsets::pass_on(Cluster& cluster) { step(cluster, {}); }

void GroupOffsets::flush(Cluster& cluster, std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (step(cluster, kCancelCheckInterval) && std::chrono::steady_clock::now() < deadline) {
    if (!cluster.is_publishing()) cancellable_sleep(kCancelCheckInterval);
  }
}

bool GroupOffsets::step(Cluster& cluster, std::chrono::milliseconds patience) {
  if (cluster.is_publishing()) {
    const std::optional<PublishFailure> failure = cluster.await_published(patience);
    if (cluster.is_publishing()) return true;
    failures_in_a_row_ = failure ? failures_in_a_row_ + 1 : 0;
    if (failure) note_failure(*failure);
  }
  const std::scoped_lock lock(mutex_);
  if (std::ranges::equal(sent_, newest_, {}, &Offset::next, &Offset::next)) return false;
  if (std::chrono::steady_clock::now() >= pause_until_) cluster.publish(sent_ = newest_);
  return true;
}

void GroupOffsets::note_failure(const PublishFailure& failure) {
  if (is_coordinator_moving(failure.code) && failures_in_a_row_ <= kMostQuietFailures) {
    sent_.clear();
    pause_until_ = std::chrono::steady_clock::now() + kPauseAfterFailure;
  } else if (!std::exchange(has_warned_, true)) {
    warn(formatted("cannot commit offsets to the consumer group {}, which only monitors of lag need: {}",
                   group_, failure.reason));
  }
}

}  // namespace bergy::syncing::kafka
