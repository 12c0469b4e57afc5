#include "sync/kafka/cluster.h"

#include <span>

#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/sync_source.h"

namespace bergy::syncing::kafka {
namespace {

constexpr int kAnswerWithinMs = 15'000;
/// librdkafka says that all brokers are down before it has tried each of a name's addresses.
constexpr std::chrono::seconds kDownFor{2};

std::string topic_id_of(const rd_kafka_TopicDescription_t* topic) {
  const rd_kafka_Uuid_t* id = rd_kafka_TopicDescription_topic_id(topic);
  if (rd_kafka_Uuid_most_significant_bits(id) == 0 && rd_kafka_Uuid_least_significant_bits(id) == 0)
    return "";
  return rd_kafka_Uuid_base64str(id);
}

std::optional<PublishFailure> failure_of_commit(rd_kafka_event_t* event) {
  if (rd_kafka_event_error(event) != RD_KAFKA_RESP_ERR_NO_ERROR)
    return PublishFailure{rd_kafka_event_error(event), rd_kafka_event_error_string(event)};
  size_t count = 0;
  const rd_kafka_group_result_t* group = *rd_kafka_AlterConsumerGroupOffsets_result_groups(
      rd_kafka_event_AlterConsumerGroupOffsets_result(event), &count);
  if (const rd_kafka_error_t* error = rd_kafka_group_result_error(group))
    return PublishFailure{rd_kafka_error_code(error), rd_kafka_error_string(error)};
  const rd_kafka_topic_partition_list_t* partitions = rd_kafka_group_result_partitions(group);
  for (const rd_kafka_topic_partition_t& partition : std::span(partitions->elems, partitions->cnt)) {
    if (partition.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      return PublishFailure{partition.err, rd_kafka_err2str(partition.err)};
  }
  return std::nullopt;
}

}  // namespace

Cluster::Cluster(const Settings& settings)
    : settings_(settings), client_(settings), published_(rd_kafka_queue_new(client_.get())) {}

Cluster::Options Cluster::options_for(rd_kafka_admin_op_t request) const {
  Options options(rd_kafka_AdminOptions_new(client_.get(), request));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), kAnswerWithinMs, nullptr, 0);
  return options;
}

void Cluster::fail(rd_kafka_resp_err_t code, std::string_view reason) const {
  if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
    throw NotFoundError(formatted("Kafka at {} has no topic {}", settings_.brokers, settings_.topic));
  if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
    throw AccessDeniedError(
        formatted("Kafka at {} denies access to the topic {}; the sync needs the right Read",
                  settings_.brokers, settings_.topic));
  }
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION)
    throw AccessDeniedError(formatted("cannot connect to Kafka at {}: {}", settings_.brokers, reason));
  throw SourceUnavailableError(formatted("Kafka at {} is out of service: {}", settings_.brokers, reason));
}

Cluster::Event Cluster::await_answer(const Queue& queue) {
  std::optional<std::chrono::steady_clock::time_point> down_since;
  while (true) {
    Event event(rd_kafka_queue_poll(queue.get(), kCancelCheckInterval.count()));
    const std::optional<Client::Trouble>& trouble = client_.trouble();
    if (event && rd_kafka_event_error(event.get()) == RD_KAFKA_RESP_ERR_NO_ERROR) {
      client_.forget_trouble();
      return event;
    }
    throw_if_cancelled();
    if (trouble && trouble->is_refused) fail(RD_KAFKA_RESP_ERR__AUTHENTICATION, trouble->last_error);
    if (event)
      fail(rd_kafka_event_error(event.get()),
           trouble ? trouble->last_error : rd_kafka_event_error_string(event.get()));
    if (!trouble || !trouble->are_all_down) continue;
    const auto now = std::chrono::steady_clock::now();
    if (!down_since) down_since = now;
    if (now - *down_since > kDownFor) fail(RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN, trouble->last_error);
  }
}

TopicDescription Cluster::describe() {
  const char* name = settings_.topic.c_str();
  const std::unique_ptr<rd_kafka_TopicCollection_t, Destroyer<rd_kafka_TopicCollection_destroy>> names(
      rd_kafka_TopicCollection_of_topic_names(&name, 1));
  const Queue queue(rd_kafka_queue_new(client_.get()));
  rd_kafka_DescribeTopics(client_.get(), names.get(), options_for(RD_KAFKA_ADMIN_OP_DESCRIBETOPICS).get(),
                          queue.get());
  const Event event = await_answer(queue);
  size_t count = 0;
  const rd_kafka_TopicDescription_t** topics =
      rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(event.get()), &count);
  if (count != 1) fail(RD_KAFKA_RESP_ERR__BAD_MSG, "it did not describe the topic");
  if (const rd_kafka_error_t* error = rd_kafka_TopicDescription_error(*topics))
    fail(rd_kafka_error_code(error), rd_kafka_error_string(error));

  TopicDescription topic{{.name = settings_.topic, .topic_id = topic_id_of(*topics)}};
  rd_kafka_TopicDescription_partitions(*topics, &topic.partitions);
  if (topic.partitions == 0) fail(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE, "the topic has no partitions yet");
  if (char* cluster_id = rd_kafka_clusterid(client_.get(), 0)) {
    topic.identity.cluster_id = cluster_id;
    rd_kafka_mem_free(client_.get(), cluster_id);
  }
  return topic;
}

Compaction Cluster::compaction() {
  const std::unique_ptr<rd_kafka_ConfigResource_t, Destroyer<rd_kafka_ConfigResource_destroy>> topic(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, settings_.topic.c_str()));
  rd_kafka_ConfigResource_t* asked = topic.get();
  const Queue queue(rd_kafka_queue_new(client_.get()));
  rd_kafka_DescribeConfigs(client_.get(), &asked, 1, options_for(RD_KAFKA_ADMIN_OP_DESCRIBECONFIGS).get(),
                           queue.get());
  const Event event = await_answer(queue);
  size_t count = 0;
  const rd_kafka_ConfigResource_t** answers =
      rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(event.get()), &count);
  Compaction compaction{.is_on = true};
  if (count != 1 || rd_kafka_ConfigResource_error(*answers) != RD_KAFKA_RESP_ERR_NO_ERROR) return compaction;
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(*answers, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const std::string_view name = rd_kafka_ConfigEntry_name(entry);
    const char* value = rd_kafka_ConfigEntry_value(entry);
    if (value == nullptr) continue;
    if (name == "cleanup.policy") compaction.is_on = to_lower(value).find("compact") != std::string::npos;
    if (name == "min.compaction.lag.ms") compaction.lag_ms = parse_integer(value).value_or(0);
  }
  return compaction;
}

Offsets Cluster::offsets_at(const Mark& mark, size_t partitions) {
  // These stand where no record is that late. They are asked for first, so that none comes in between.
  Offsets offsets =
      mark.kind == Mark::Kind::kTime ? offsets_at({Mark::Kind::kLatest}, partitions) : Offsets(partitions);
  const PartitionList asked = partitions_of(settings_.topic, partitions);
  for (rd_kafka_topic_partition_t& partition : std::span(asked->elems, partitions)) {
    partition.offset = mark.time_ms;
    if (mark.kind == Mark::Kind::kEarliest) partition.offset = RD_KAFKA_OFFSET_SPEC_EARLIEST;
    if (mark.kind == Mark::Kind::kLatest) partition.offset = RD_KAFKA_OFFSET_SPEC_LATEST;
  }
  const Options options = options_for(RD_KAFKA_ADMIN_OP_LISTOFFSETS);
  rd_kafka_AdminOptions_set_isolation_level(options.get(), RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED);
  const Queue queue(rd_kafka_queue_new(client_.get()));
  rd_kafka_ListOffsets(client_.get(), asked.get(), options.get(), queue.get());
  const Event event = await_answer(queue);
  size_t count = 0;
  const rd_kafka_ListOffsetsResultInfo_t** answers =
      rd_kafka_ListOffsets_result_infos(rd_kafka_event_ListOffsets_result(event.get()), &count);
  if (count != partitions) fail(RD_KAFKA_RESP_ERR__BAD_MSG, "it did not give the offsets of each partition");
  for (const rd_kafka_ListOffsetsResultInfo_t* answer : std::span(answers, count)) {
    const rd_kafka_topic_partition_t* found = rd_kafka_ListOffsetsResultInfo_topic_partition(answer);
    if (found->err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) fail(found->err, "");
    if (found->err != RD_KAFKA_RESP_ERR_NO_ERROR || (found->offset < 0 && mark.kind != Mark::Kind::kTime)) {
      fail(RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE,
           formatted("partition {}: {}", found->partition, rd_kafka_err2str(found->err)));
    }
    if (found->offset < 0) continue;
    offsets.at(found->partition) = {found->offset, mark.kind == Mark::Kind::kLatest
                                                       ? rd_kafka_topic_partition_get_leader_epoch(found)
                                                       : -1};
  }
  return offsets;
}

void Cluster::publish(const Offsets& offsets) {
  is_publishing_ = true;
  const PartitionList partitions = partitions_of(settings_.topic, offsets.size());
  for (size_t i = 0; i < offsets.size(); ++i) partitions->elems[i].offset = offsets[i].next;
  rd_kafka_AlterConsumerGroupOffsets_t* request =
      rd_kafka_AlterConsumerGroupOffsets_new(settings_.group.c_str(), partitions.get());
  rd_kafka_AlterConsumerGroupOffsets(client_.get(), &request, 1,
                                     options_for(RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS).get(),
                                     published_.get());
  rd_kafka_AlterConsumerGroupOffsets_destroy(request);
}

std::optional<PublishFailure> Cluster::await_published(std::chrono::milliseconds patience) {
  if (!is_publishing_) return std::nullopt;
  const Event event(rd_kafka_queue_poll(published_.get(), static_cast<int>(patience.count())));
  if (!event) return std::nullopt;
  is_publishing_ = false;
  return failure_of_commit(event.get());
}

}  // namespace bergy::syncing::kafka
