#include "sync/kafka/client.h"

#include <array>

#include "base/formatted.h"
#include "base/text.h"

namespace bergy::syncing::kafka {
namespace {

/// librdkafka may quote a value, or one of its words.
std::string without_file_values(const std::string& reason, const Settings& settings) {
  constexpr size_t kShortestSecret = 5;
  for (const auto& [key, value] : settings.client) {
    const std::optional<std::string> place = settings.place_of(key);
    for (const std::string& word : split(value, ' ')) {
      if (place && word.size() >= kShortestSecret && reason.find(word) != std::string::npos)
        return formatted("the value of {} is refused, in {}", key, *place);
    }
  }
  return reason;
}

}  // namespace

PartitionList partitions_of(const std::string& topic, size_t count) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(count)));
  rd_kafka_topic_partition_list_add_range(list.get(), topic.c_str(), 0, static_cast<int32_t>(count) - 1);
  return list;
}

Client::Client(const Settings& settings) {
  std::array<char, 512> reason{};
  std::unique_ptr<rd_kafka_conf_t, Destroyer<rd_kafka_conf_destroy>> conf(rd_kafka_conf_new());
  for (const auto& [key, value] : settings.client) {
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf.get(), key.c_str(), value.c_str(), reason.data(), reason.size());
    if (const auto place = settings.place_of(key); place && result != RD_KAFKA_CONF_OK) {
      throw InvalidInputError(*place + (result == RD_KAFKA_CONF_UNKNOWN
                                            ? ": there is no such Kafka setting; the names are librdkafka's"
                                            : ": that Kafka setting takes no such value"));
    }
    if (result == RD_KAFKA_CONF_UNKNOWN)
      throw InvalidInputError(formatted("there is no Kafka setting {}; the names are librdkafka's", key));
    if (result != RD_KAFKA_CONF_OK)
      throw InvalidInputError(formatted("the Kafka setting {} is wrong: {}", key, reason.data()));
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_error_cb(conf.get(), note_error);
  if (!settings.client.contains("debug"))
    rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
  rd_kafka_conf_t* const given = conf.release();
  handle_.reset(rd_kafka_new(RD_KAFKA_CONSUMER, given, reason.data(), reason.size()));
  if (handle_) return;
  conf.reset(given);  // Only a handle that was made takes it over.
  throw InvalidInputError("the Kafka settings cannot be used: " +
                          without_file_values(reason.data(), settings));
}

const std::optional<Client::Trouble>& Client::trouble() {
  rd_kafka_poll(get(), 0);
  return trouble_;
}

void Client::note_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* client) {
  std::optional<Trouble>& noted = static_cast<Client*>(client)->trouble_;
  Trouble& trouble = noted ? *noted : noted.emplace();
  const bool is_summary = code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
  trouble.are_all_down |= is_summary;
  if (trouble.is_refused || (is_summary && !trouble.last_error.empty())) return;
  trouble.last_error = reason;
  trouble.is_refused = code == RD_KAFKA_RESP_ERR__AUTHENTICATION ||
                       trouble.last_error.find("certificate verify failed") != std::string::npos;
}

}  // namespace bergy::syncing::kafka
