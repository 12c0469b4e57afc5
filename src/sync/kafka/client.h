// One handle of librdkafka, and what it has reported about its connections.
#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>
#include <optional>
#include <string>

#include "sync/kafka/settings.h"

namespace bergy::syncing::kafka {

template <auto destroy>
struct Destroyer {
  void operator()(auto* object) const { destroy(object); }
};

using Queue = std::unique_ptr<rd_kafka_queue_t, Destroyer<rd_kafka_queue_destroy>>;
using PartitionList =
    std::unique_ptr<rd_kafka_topic_partition_list_t, Destroyer<rd_kafka_topic_partition_list_destroy>>;

/// The first `count` partitions of the topic.
PartitionList partitions_of(const std::string& topic, size_t count);

/// It joins no consumer group. One thread at a time.
class Client {
 public:
  struct Trouble {
    std::string last_error;
    bool are_all_down = false;
    /// Signing in failed, or a certificate is not trusted.
    bool is_refused = false;
  };

  /// Throws InvalidInputError for settings that librdkafka does not take.
  explicit Client(const Settings& settings);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  rd_kafka_t* get() const { return handle_.get(); }
  /// What went wrong since `forget_trouble`. librdkafka goes on trying meanwhile.
  const std::optional<Trouble>& trouble();
  void forget_trouble() { trouble_.reset(); }

 private:
  static void note_error(rd_kafka_t* handle, int code, const char* reason, void* client);

  std::optional<Trouble> trouble_;
  std::unique_ptr<rd_kafka_t, Destroyer<rd_kafka_destroy>> handle_;
};

}  // namespace bergy::syncing::kafka
