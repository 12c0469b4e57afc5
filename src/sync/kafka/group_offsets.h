// Keeps a consumer group's offsets at those of the tables, for the tools that watch a group's lag.
#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "sync/kafka/cluster.h"

namespace bergy::syncing::kafka {

/// Nothing ever reads them back, so a failure is only a warning.
class GroupOffsets {
 public:
  explicit GroupOffsets(std::string group) : group_(std::move(group)) {}

  /// From any thread.
  void set(Offsets offsets);
  /// Sends the newest on, if the group lacks them, and does not wait.
  void pass_on(Cluster& cluster);
  /// The same, until the group has them or so long has passed.
  void flush(Cluster& cluster, std::chrono::milliseconds patience);
  /// Before the cluster's connection is replaced, with which a commit under way is lost.
  void forget_sent() { sent_.clear(); }

 private:
  /// Returns whether there is more to do.
  bool step(Cluster& cluster, std::chrono::milliseconds patience);
  void note_failure(const PublishFailure& failure);

  std::string group_;
  std::mutex mutex_;
  Offsets newest_;
  /// What the group has, or is being told, or has refused for good.
  Offsets sent_;
  std::chrono::steady_clock::time_point pause_until_;
  int failures_in_a_row_ = 0;
  bool has_warned_ = false;
};

}  // namespace bergy::syncing::kafka
