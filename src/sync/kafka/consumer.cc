#include "sync/kafka/consumer.h"

#include <array>
#include <span>

#include "base/formatted.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/sync_source.h"

namespace bergy::syncing::kafka {
namespace {

struct Messages {
  Messages() = default;
  Messages(const Messages&) = delete;
  Messages& operator=(const Messages&) = delete;
  ~Messages() {
    for (rd_kafka_message_t* message : all()) rd_kafka_message_destroy(message);
  }

  std::span<rd_kafka_message_t* const> all() const { return {slots.data(), count}; }

  std::array<rd_kafka_message_t*, 1024> slots{};
  size_t count = 0;
};

std::optional<std::string_view> bytes_at(const void* start, size_t size) {
  if (start == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(start), size);
}

}  // namespace

Consumer::Consumer(const Settings& settings, const Compaction& compaction, Offsets from)
    : settings_(settings),
      compaction_(compaction),
      offsets_(std::move(from)),
      client_(settings),
      topic_(rd_kafka_topic_new(client_.get(), settings.topic.c_str(), nullptr)),
      queue_(rd_kafka_queue_new(client_.get())) {
  if (!topic_) {
    throw InvalidInputError(
        formatted("cannot read the topic {}: {}", settings.topic, rd_kafka_err2str(rd_kafka_last_error())));
  }
  const PartitionList checked(rd_kafka_topic_partition_list_new(0));
  for (int32_t partition = 0; partition < std::ssize(offsets_); ++partition) {
    const Offset& offset = offsets_[partition];
    progress_.emplace_back();
    // It fails only for a negative partition or offset.
    rd_kafka_consume_start_queue(topic_.get(), partition, offset.next, queue_.get());
    if (offset.leader_epoch < 0) continue;
    rd_kafka_topic_partition_t* place =
        rd_kafka_topic_partition_list_add(checked.get(), settings.topic.c_str(), partition);
    place->offset = offset.next;
    rd_kafka_topic_partition_set_leader_epoch(place, offset.leader_epoch);
  }
  // Only a seek has the broker check the epoch. What was fetched before it is dropped.
  if (checked->cnt > 0) rd_kafka_error_destroy(rd_kafka_seek_partitions(client_.get(), checked.get(), -1));
}

Consumer::~Consumer() {
  for (int32_t partition = 0; partition < std::ssize(progress_); ++partition)
    rd_kafka_consume_stop(topic_.get(), partition);
}

void Consumer::poll(std::chrono::milliseconds patience,
                    const std::function<void(const StreamRecord&)>& visit) {
  Messages messages;
  const ssize_t count = rd_kafka_consume_batch_queue(queue_.get(), static_cast<int>(patience.count()),
                                                     messages.slots.data(), messages.slots.size());
  if (count < 0) throw SourceUnavailableError(rd_kafka_err2str(rd_kafka_last_error()));
  messages.count = count;
  for (const rd_kafka_message_t* message : messages.all())
    message->err == RD_KAFKA_RESP_ERR_NO_ERROR ? take(*message, visit) : take_error(*message);
}

void Consumer::take(const rd_kafka_message_t& message,
                    const std::function<void(const StreamRecord&)>& visit) {
  Offset& offset = offsets_.at(message.partition);
  if (message.offset < offset.next) return;
  Progress& progress = progress_[message.partition];
  const int64_t time_ms = rd_kafka_message_timestamp(&message, nullptr);
  if (message.offset > offset.next) pass_gap(message.partition, message.offset);
  StreamRecord record{.key = bytes_at(message.key, message.key_len),
                      .value = bytes_at(message.payload, message.len),
                      .partition = message.partition,
                      .offset = message.offset,
                      .time_ms = time_ms == -1 ? std::nullopt : std::optional(time_ms)};
  record.follows_gap = progress.gaps.hide_key_of(record, offset, compaction_);
  visit(record);
  offset.next = message.offset + 1;
  offset.leader_epoch = rd_kafka_message_leader_epoch(&message);
  progress.is_confirmed = true;
}

void Consumer::pass_gap(int32_t partition, int64_t next) {
  Offset& offset = offsets_[partition];
  Gaps& gaps = progress_[partition].gaps;
  if (compaction_.is_on && gaps.lies_between(offset, next)) {
    int64_t first = 0;
    int64_t end = 0;
    // As of the last fetch; it asks no broker.
    rd_kafka_get_watermark_offsets(client_.get(), settings_.topic.c_str(), partition, &first, &end);
    gaps.note_gap(offset, end);
  }
  offset.next = next;
}

void Consumer::take_error(const rd_kafka_message_t& message) {
  if (message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
    progress_.at(message.partition).was_at_end = true;
    progress_[message.partition].gaps.note_end(message.offset);
    return;
  }
  const std::string reason = rd_kafka_message_errstr(&message);
  const std::string failure =
      formatted("cannot read the topic {}, partition {}: {}", settings_.topic, message.partition, reason);
  switch (message.err) {
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
      if (!loss_) loss_ = Loss{message.partition, reason};
      return;
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      throw AccessDeniedError(failure + "; the sync needs the right Read");
    // librdkafka would go on after these, and so skip records.
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE: throw IoError(failure);
    default: throw SourceUnavailableError(failure);
  }
}

const Offsets& Consumer::offsets() {
  const PartitionList positions = partitions_of(settings_.topic, offsets_.size());
  rd_kafka_position(client_.get(), positions.get());
  for (size_t i = 0; i < offsets_.size(); ++i) {
    const rd_kafka_topic_partition_t& position = positions->elems[i];
    if (position.offset <= offsets_[i].next) continue;
    pass_gap(position.partition, position.offset);
    offsets_[i].leader_epoch = rd_kafka_topic_partition_get_leader_epoch(&position);
  }
  return offsets_;
}

bool Consumer::has_caught_up(const Offsets& goal) const {
  for (size_t i = 0; i < goal.size() && i < offsets_.size(); ++i) {
    // An offset beyond the goal may be one that the log has lost.
    const int64_t lead = offsets_[i].next - goal[i].next;
    if (!progress_[i].was_at_end && (lead < 0 || (lead > 0 && !progress_[i].is_confirmed))) return false;
  }
  return !loss_;
}

bool Consumer::has_had_trouble() {
  const bool has_had = client_.trouble().has_value();
  client_.forget_trouble();
  return has_had;
}

}  // namespace bergy::syncing::kafka
