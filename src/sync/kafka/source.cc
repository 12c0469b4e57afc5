#include "sync/kafka/source.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "base/time/clock.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/messages.h"
#include "bergy/spec/value_text.h"
#include "sync/run.h"

namespace bergy::syncing::kafka {
namespace {

/// Offsets that bring no row cost a snapshot. If they were never stored, the broker's dropping them would
/// look like a loss.
constexpr std::chrono::minutes kRecordOffsetsEvery{10};
/// librdkafka waits in silence for a partition that has no leader.
constexpr std::chrono::seconds kCheckLeadersEvery{30};

}  // namespace

KafkaSource::KafkaSource(const Catalog& catalog, const Settings& settings, const Destination& destination,
                         const SyncOptions& options, RecordReader& reader, std::vector<std::string> tables)
    : catalog_(catalog),
      settings_(settings),
      destination_(destination),
      options_(options),
      reader_(reader),
      tables_(std::move(tables)),
      group_(settings.group) {}

template <typename Question>
auto KafkaSource::ask(const Question& question) {
  try {
    return question();
  } catch (const NotFoundError& error) {
    if (!has_worked_) throw;
    throw SourceUnavailableError(error.what());
  } catch (const AccessDeniedError& error) {
    if (!has_worked_) throw;
    throw SourceUnavailableError(error.what());
  }
}

Offsets KafkaSource::offsets_at(const Mark& mark) {
  return ask([&] { return cluster_->offsets_at(mark, topic_.partitions); });
}

void KafkaSource::start(FindSyncedTable find_table) {
  if (ledger_) {
    for (const auto& [name, account] : ledger_->accounts()) {
      if (account.position && std::ranges::count(tables_, name) == 0) tables_.push_back(name);
    }
  }
  consumer_.reset();
  group_.forget_sent();
  cluster_.emplace(settings_);
  const TopicDescription found = ask([&] { return cluster_->describe(); });
  if (found.identity.difference_from(topic_.identity)) origin_ = goal_ = std::nullopt;
  topic_ = found;
  // It is asked at every start, since it also shows that each partition has a leader.
  const Offsets latest = offsets_at({Mark::Kind::kLatest});
  if (!goal_) goal_ = latest;
  look_at_compaction();
  const bool is_restart = std::exchange(has_worked_, true);
  check_leaders_by_ = Clock::now() + kCheckLeadersEvery;
  record_offsets_by_ = Clock::now() + kRecordOffsetsEvery;
  has_caught_up_ = has_unrecorded_offsets_ = false;

  ledger_.emplace(std::move(find_table), destination_.parent, topic_.identity, destination_.table.empty());
  std::optional<Offsets> reset;
  cursor_ = ledger_->resume(tables_, {.first = [&] { return first_offsets(); },
                                      .reset =
                                          [&](const std::string& fault) {
                                            if (!reset) reset = reset_offsets(fault);
                                            return *reset;
                                          }});
  if (settings_.start_from.kind == Mark::Kind::kLatest) require_table_for_start();
  if (cursor_.size() > topic_.partitions) {
    throw SourceUnavailableError(formatted("the topic {} has only {} of the {} partitions that it had",
                                           settings_.topic, topic_.partitions, cursor_.size()));
  }
  for (const auto& [name, account] : ledger_->accounts()) {
    if (account.target.has_events == true) reader_.expect_events();
  }
  try {
    earlier_rejects_ = EarlierRejects(catalog_, options_, settings_.topic, cursor_);
  } catch (const Error&) {
    rethrow_as_setback(is_restart);
  }
}

void KafkaSource::require_table_for_start() const {
  for (const auto& [name, account] : ledger_->accounts()) {
    if (account.position || (account.target.schema && name == destination_.table)) return;
  }
  throw InvalidInputError(formatted(
      "there is no table to keep where {} begins, so the next run would skip the records that come "
      "meanwhile. "
      "{} a time, as in {}",
      option_in_message("start_from", "latest"),
      destination_.table.empty() ? "Give" : "Create the table first, or give",
      option_in_message("start_from", to_text(Value(now_ms() / 1000 * 1'000'000), types::timestamptz()))));
}

void KafkaSource::look_at_compaction() {
  if (options_.load && options_.load->upsert) compaction_ = ask([&] { return cluster_->compaction(); });
}

Offsets KafkaSource::first_offsets() {
  const bool is_earliest = settings_.start_from.kind == Mark::Kind::kEarliest;
  if (!origin_ || is_earliest) origin_ = offsets_at(settings_.start_from);
  // Or else the next run would begin at another place.
  has_unrecorded_offsets_ = !is_earliest;
  return *origin_;
}

Offsets KafkaSource::reset_offsets(const std::string& fault) {
  if (!settings_.reset_to) {
    throw InvalidInputError(formatted(
        "{}. Nothing was skipped. To go on in spite of that, run once with {}, or with latest or a time",
        fault, option_in_message("reset_to", "earliest")));
  }
  Offsets offsets = offsets_at(*settings_.reset_to);
  warn(formatted("{}. The sync goes on from {}", fault, option_in_message("reset_to", options_.reset_to)));
  return offsets;
}

void KafkaSource::look_at_topic() {
  const TopicDescription found = ask([&] { return cluster_->describe(); });
  if (const std::optional<std::string> difference = found.identity.difference_from(topic_.identity))
    throw SourceUnavailableError(formatted("the topic {} {}", settings_.topic, *difference));
  topic_.partitions = std::max(topic_.partitions, found.partitions);
}

void KafkaSource::mend(const Consumer::Loss& loss) {
  const Offsets earliest = offsets_at({Mark::Kind::kEarliest});
  std::vector<size_t> lost;
  std::string fault;
  for (size_t i = 0; i < cursor_.size(); ++i) {
    if (cursor_[i].next >= earliest[i].next) continue;
    fault += formatted("{}offsets {} to {} of partition {}", lost.empty() ? "" : ", ", cursor_[i].next,
                       earliest[i].next - 1, i);
    lost.push_back(i);
  }
  if (lost.empty()) {
    const size_t partition = loss.partition;
    fault = formatted(
        "the log of the topic {}, partition {}, was truncated, and lacks records before offset {} "
        "that the sync has read ({})",
        settings_.topic, partition, cursor_[partition].next, loss.reason);
    cursor_[partition] = reset_offsets(fault)[partition];
    return ledger_->reset(partition, cursor_[partition]);
  }
  const Offsets offsets =
      reset_offsets(formatted("the broker has dropped records of the topic {} before the sync read them: {}",
                              settings_.topic, fault));
  for (const size_t partition : lost)
    cursor_[partition] = ledger_->skip_lost(partition, earliest[partition].next, offsets[partition]);
}

SourceBatch KafkaSource::read(Clock::time_point deadline, int64_t most_bytes, bool until_caught_up) {
  if (consumer_ && consumer_->loss()) {
    mend(*consumer_->loss());
    consumer_.reset();
  }
  if (!consumer_ || cursor_.size() < topic_.partitions) {
    cursor_.resize(topic_.partitions);
    consumer_.emplace(settings_, compaction_, cursor_);
  }
  const Offsets from = cursor_;
  BatchBuilder builder(destination_, options_, reader_, *ledger_, earlier_rejects_);
  fill(builder, deadline, most_bytes, until_caught_up);
  move_cursor();
  // librdkafka goes on in a new topic of the same name, so this must be asked after the records have come.
  look_at_topic();

  const bool is_caught_up = consumer_->has_caught_up(*goal_);
  const bool has_just_caught_up = is_caught_up && !std::exchange(has_caught_up_, true);
  has_unrecorded_offsets_ |= !has_reached(from, cursor_);
  const bool is_due = has_just_caught_up || Clock::now() >= record_offsets_by_;
  SourceBatch batch = builder.finish(from, cursor_, has_unrecorded_offsets_ && is_due);
  if (!batch.changes.empty()) {
    has_unrecorded_offsets_ = false;
    record_offsets_by_ = Clock::now() + kRecordOffsetsEvery;
  }
  batch.end = encode_position({.offsets = cursor_});
  batch.is_caught_up = is_caught_up;
  return batch;
}

void KafkaSource::fill(BatchBuilder& batch, Clock::time_point deadline, int64_t most_bytes,
                       bool until_caught_up) {
  const std::function<void(const StreamRecord&)> add = [&](const StreamRecord& record) { batch.add(record); };
  while (batch.bytes() < most_bytes && !consumer_->loss()) {
    if (until_caught_up && consumer_->has_caught_up(*goal_)) return;
    const Clock::time_point now = Clock::now();
    // An empty batch would count as a success, and a run that must give up some time never would.
    if (now >= deadline && (batch.bytes() > 0 || !options_.once)) return;
    throw_if_cancelled();
    if (consumer_->has_had_trouble() || now >= check_leaders_by_) {
      offsets_at({Mark::Kind::kLatest});
      look_at_compaction();
      check_leaders_by_ = now + kCheckLeadersEvery;
    }
    group_.pass_on(*cluster_);
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - now);
    consumer_->poll(now < deadline ? std::min(left, kCancelCheckInterval) : kCancelCheckInterval, add);
  }
}

/// librdkafka loses the epoch of compressed records. That of the present leader serves too, since its log
/// has them.
void KafkaSource::move_cursor() {
  const Offsets& reached = consumer_->offsets();
  std::optional<Offsets> latest;
  for (size_t i = 0; i < reached.size(); ++i) {
    if (reached[i].next == cursor_[i].next) continue;
    cursor_[i] = reached[i];
    if (cursor_[i].leader_epoch >= 0 || consumer_->loss()) continue;
    if (!latest) latest = offsets_at({Mark::Kind::kLatest});
    cursor_[i].leader_epoch = (*latest)[i].leader_epoch;
  }
}

void KafkaSource::confirm(const std::string& end) { group_.set(decode_position(end).value().offsets); }

void KafkaSource::finish() {
  consumer_.reset();
  if (cluster_) group_.flush(*cluster_, std::chrono::seconds(options_.once ? 5 : 1));
}

}  // namespace bergy::syncing::kafka
