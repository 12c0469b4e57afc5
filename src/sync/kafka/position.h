// What a table's record of progress keeps of a topic.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bergy::syncing::kafka {

struct Offset {
  /// All before it has been read.
  int64_t next = 0;
  /// Of the leader that wrote or served the last record, by which a broker tells whether its log still has
  /// that record. -1 if it is not known.
  int32_t leader_epoch = -1;
  /// Records before this one may have replaced some in a gap before `next`; see Gaps.
  int64_t doubtful_until = 0;
};

/// By partition. One that is missing was added later, and has had nothing read.
using Offsets = std::vector<Offset>;

inline int64_t next_in(const Offsets& offsets, size_t partition) {
  return partition < offsets.size() ? offsets[partition].next : 0;
}
Offsets earlier_of(const Offsets& one, const Offsets& other);
Offsets later_of(const Offsets& one, const Offsets& other);
bool has_reached(const Offsets& offsets, const Offsets& goal);

struct TopicIdentity {
  std::string name;
  /// Each is empty if the brokers have none.
  std::string cluster_id;
  std::string topic_id;

  /// Such as `is of another cluster`, unless this may be the topic that `earlier` was.
  std::optional<std::string> difference_from(const TopicIdentity& earlier) const;
};

/// One batch of a sync that routes records. Each table that it changes keeps this, so that the newest says
/// where all tables are, even after a crash between their commits.
struct Round {
  int64_t number = 0;
  Offsets from;
  Offsets to;
  /// It follows a reset, and changes every table, whose earlier offsets are void.
  bool is_reset = false;
  /// Those that it changes.
  std::vector<std::string> tables;
  /// For each table, the last round before this that changed it. With that it has all its records up to
  /// `from`.
  std::map<std::string, int64_t> earlier;
};

struct Position {
  TopicIdentity topic;
  /// The table has all its records before these, and no others.
  Offsets offsets;
  std::optional<bool> has_events;
  std::optional<Round> round;
};

std::string encode_position(const Position& position);
/// Nothing for the position of another kind of source.
std::optional<Position> decode_position(std::string_view text);

}  // namespace bergy::syncing::kafka
