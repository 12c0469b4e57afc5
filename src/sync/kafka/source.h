// A Kafka topic as the source of a sync.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "sync/kafka/batch_builder.h"
#include "sync/kafka/consumer.h"
#include "sync/kafka/group_offsets.h"

namespace bergy::syncing::kafka {

class KafkaSource final : public SyncSource {
 public:
  /// `tables` are those that may have a position. All but these must outlast it.
  KafkaSource(const Catalog& catalog, const Settings& settings, const Destination& destination,
              const SyncOptions& options, RecordReader& reader, std::vector<std::string> tables);

  void start(FindSyncedTable find_table) override;
  SourceBatch read(std::chrono::steady_clock::time_point deadline, int64_t most_bytes,
                   bool until_caught_up) override;
  void confirm(const std::string& end) override;
  void keep_alive() override { group_.pass_on(*cluster_); }

  /// After the sync has returned: gives the consumer group a moment to take the last offsets.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  /// Once the sync has worked, what would show a wrong setting more likely comes from a broker that restarts.
  template <typename Question>
  auto ask(const Question& question);
  Offsets offsets_at(const Mark& mark);
  /// Throws SourceUnavailableError if it is no longer the topic that was read.
  void look_at_topic();

  /// Only an upsert depends on it.
  void look_at_compaction();

  void require_table_for_start() const;
  Offsets first_offsets();
  /// Throws unless the user has said where to go on.
  Offsets reset_offsets(const std::string& fault);
  void mend(const Consumer::Loss& loss);
  void fill(BatchBuilder& batch, Clock::time_point deadline, int64_t most_bytes, bool until_caught_up);
  void move_cursor();

  const Catalog& catalog_;
  const Settings& settings_;
  const Destination& destination_;
  const SyncOptions& options_;
  RecordReader& reader_;
  std::vector<std::string> tables_;
  GroupOffsets group_;
  std::optional<Cluster> cluster_;
  Compaction compaction_;
  std::optional<Consumer> consumer_;
  std::optional<Ledger> ledger_;
  EarlierRejects earlier_rejects_;

  bool has_worked_ = false;
  TopicDescription topic_;
  /// Where a first run began, and what the topic had then.
  std::optional<Offsets> origin_;
  std::optional<Offsets> goal_;
  /// Where the last batch ended.
  Offsets cursor_;
  /// The tables' positions are behind the cursor, though no record between them is for a table.
  bool has_unrecorded_offsets_ = false;
  Clock::time_point record_offsets_by_;
  Clock::time_point check_leaders_by_;
  bool has_caught_up_ = false;
};

}  // namespace bergy::syncing::kafka
