// Asks the brokers about a topic, and tells a consumer group how far the tables are.
#pragma once

#include <chrono>
#include <optional>

#include "sync/kafka/client.h"
#include "sync/kafka/gaps.h"
#include "sync/kafka/position.h"

namespace bergy::syncing::kafka {

struct TopicDescription {
  TopicIdentity identity;
  size_t partitions = 0;
};

struct PublishFailure {
  rd_kafka_resp_err_t code;
  std::string reason;
};

/// It has connections of its own, since a consumer's are taken up by fetches that wait. Its questions throw
/// SourceUnavailableError, AccessDeniedError or NotFoundError. One thread at a time.
class Cluster {
 public:
  /// The settings must outlast it.
  explicit Cluster(const Settings& settings);

  TopicDescription describe();
  /// The worst, where the brokers do not say, as without the right DescribeConfigs.
  Compaction compaction();
  /// The latest offsets are those before which no transaction is open, and only they have leader epochs.
  Offsets offsets_at(const Mark& mark, size_t partitions);

  /// Starts to commit them to the group. No earlier commit may be under way.
  void publish(const Offsets& offsets);
  /// Waits at most so long for that commit. Gives why it failed, if it has.
  std::optional<PublishFailure> await_published(std::chrono::milliseconds patience);
  bool is_publishing() const { return is_publishing_; }

 private:
  using Event = std::unique_ptr<rd_kafka_event_t, Destroyer<rd_kafka_event_destroy>>;
  using Options = std::unique_ptr<rd_kafka_AdminOptions_t, Destroyer<rd_kafka_AdminOptions_destroy>>;

  Options options_for(rd_kafka_admin_op_t request) const;
  Event await_answer(const Queue& queue);
  [[noreturn]] void fail(rd_kafka_resp_err_t code, std::string_view reason) const;

  const Settings& settings_;
  Client client_;
  Queue published_;
  bool is_publishing_ = false;
};

}  // namespace bergy::syncing::kafka
