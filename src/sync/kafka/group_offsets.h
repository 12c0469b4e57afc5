// Keeps a consumer group's offsets at those of the tables, for the tools that watch a group's lag.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "sync/kafka/cluster.h"

namespace bergy::syncing::kafka {

/// Nothing ever reads them back, so a failure is only a warning.
class GroupOffsets {
 public:
  explicit GroupOffsets(std::string group) : group_(std::move(group)) {}

  /// From any thread.
  void set(Offsets offsets);
  /// Sends the newest on, and waits at most so long for the answer.
  void pass_on(Cluster& cluster, std::chrono::milliseconds patience = {});
  /// Before the cluster's connection is replaced, with which a commit under way is lost.
  void forget_sent() { sent_.clear(); }

 private:
  std::string group_;
  std::mutex mutex_;
  std::optional<Offsets> waiting_;
  Offsets sent_;
  bool has_warned_ = false;
};

}  // namespace bergy::syncing::kafka
