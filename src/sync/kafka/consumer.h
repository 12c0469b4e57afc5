// Reads all the partitions of a topic from given offsets.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <vector>

#include "bergy/engine/stream_records.h"
#include "sync/kafka/client.h"
#include "sync/kafka/gaps.h"
#include "sync/kafka/position.h"

namespace bergy::syncing::kafka {

/// It gives no record of a transaction that is open or was aborted. One thread at a time.
class Consumer {
 public:
  /// The broker's log does not go on from a partition's offset.
  struct Loss {
    int32_t partition;
    std::string reason;
  };

  /// There is an offset for each partition. The first two must outlast it.
  Consumer(const Settings& settings, const Compaction& compaction, Offsets from);
  Consumer(const Consumer&) = delete;
  Consumer& operator=(const Consumer&) = delete;
  ~Consumer();

  /// Visits some records, waiting for them at most that long. After it throws, this is of no more use.
  void poll(std::chrono::milliseconds patience, const std::function<void(const StreamRecord&)>& visit);

  /// After what was visited, and after any markers and aborted records that follow it.
  const Offsets& offsets();
  /// Whether each partition has been read up to the goal, or to its end.
  bool has_caught_up(const Offsets& goal) const;
  /// The first, after which that partition gives no more.
  const std::optional<Loss>& loss() const { return loss_; }
  /// Whether a connection has failed since the last call.
  bool has_had_trouble();

 private:
  struct Progress {
    Gaps gaps;
    /// The broker has shown that its log goes on from the first offset.
    bool is_confirmed = false;
    bool was_at_end = false;
  };

  void take(const rd_kafka_message_t& message, const std::function<void(const StreamRecord&)>& visit);
  void take_error(const rd_kafka_message_t& message);
  /// Moves a partition on to `next`, past offsets that have no record.
  void pass_gap(int32_t partition, int64_t next);

  const Settings& settings_;
  const Compaction& compaction_;
  Offsets offsets_;
  std::vector<Progress> progress_;
  std::optional<Loss> loss_;
  Client client_;
  std::unique_ptr<rd_kafka_topic_t, Destroyer<rd_kafka_topic_destroy>> topic_;
  Queue queue_;
};

}  // namespace bergy::syncing::kafka
