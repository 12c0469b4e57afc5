// Parses the messages of `pgoutput`, PostgreSQL's own plugin for logical replication, in its version 1.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sync/postgres/protocol/wire.h"

// Each function takes a whole message, whose first byte is its kind, and throws MalformedError.
namespace bergy::syncing::postgres {

enum class MessageKind : char {
  kBegin = 'B',
  kCommit = 'C',
  kRelation = 'R',
  kInsert = 'I',
  kUpdate = 'U',
  kDelete = 'D',
  kTruncate = 'T',
  kType = 'Y',
  kOrigin = 'O',
  kMessage = 'M',
};

struct Begin {
  /// Where the transaction's commit starts in the log.
  Lsn commit_lsn = 0;
  int64_t commit_time_ms = 0;
  uint32_t xid = 0;
  /// Of its place and its microsecond, which no transaction of another log shares.
  int64_t tag = 0;
};
Begin parse_begin(std::string_view message);

/// Gives where the commit ends in the log.
Lsn parse_commit(std::string_view message);

/// A table as it was when the rows that follow were written. It does not number the columns.
struct Relation {
  struct Attribute {
    std::string name;
    Oid type = 0;
    int32_t modifier = -1;
    bool is_identity = false;

    bool operator==(const Attribute&) const = default;
  };

  Oid oid = 0;
  /// Its replica identity is the whole row.
  bool has_full_identity = false;
  std::vector<Attribute> attributes;

  bool operator==(const Relation&) const = default;
};
Relation parse_relation(std::string_view message);

struct RowChange {
  MessageKind kind = MessageKind::kInsert;
  Oid table = 0;
  /// Has at least the key. Empty for an insert, and for most updates that leave the key alone.
  std::vector<Datum> old_row;
  /// Empty for a delete.
  std::vector<Datum> new_row;
};
/// Reuses the memory of `change`.
void parse_row_change(std::string_view message, RowChange& change);

std::vector<Oid> parse_truncate(std::string_view message);

inline constexpr std::string_view kTokenPrefix = "bergy";
/// Gives the tag of a message that a sync has written to the log, and nothing for anyone else's.
std::optional<int64_t> parse_token(std::string_view message);

}  // namespace bergy::syncing::postgres
