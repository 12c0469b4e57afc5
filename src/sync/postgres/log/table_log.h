// Gathers one table's changes from the log until they are handed on.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_set>
#include <vector>

#include "sync/postgres/followed_tables.h"
#include "sync/postgres/protocol/pgoutput.h"
#include "sync/postgres/rows/row_builder.h"

namespace bergy::syncing::postgres {

/// The log cannot take the table to the source's rows. The message says why.
class CopyNeeded : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// It leaves the FollowedTable alone until `hand_on`, so that destroying it drops just what it has gathered.
/// Any method may throw CopyNeeded.
class TableLog {
 public:
  /// No upsert gets much more than `batch_bytes`.
  TableLog(FollowedTable& table, PrintValues print, int64_t batch_bytes);

  FollowedTable& table() const { return table_; }
  const TablePosition& position() const { return position_; }
  /// Whether the table lacks the transaction that commits there.
  bool lacks(Lsn commit) const { return commit >= position_.lsn; }

  /// Call it after each refresh of the catalog, and before anything else.
  void follow_catalog(Lsn read_at);

  void describe(Relation relation);
  /// Whether the next row may have columns that the catalog did not have when it was last read.
  bool needs_catalog() const;

  /// These three are for transactions that it lacks. The first says whose rows follow.
  void note_partition(const Relation& partition, uint32_t xid);
  void apply(RowChange& change, Lsn commit);
  void truncate(Lsn commit);
  /// Moves the rows so far to the disk.
  void spill();

  /// Ends a batch that has every transaction before `end`, of which `last` is the last that the reader has
  /// had. `awaited` has the tags of the witnesses that it has yet to see. The catalog must have been read
  /// since.
  void finish(Lsn end, const std::optional<Witness>& last, const std::set<int64_t>& awaited);
  /// Then gives the changes, which are mostly one or none, for as many commits. It does not throw CopyNeeded.
  std::vector<TableChange> hand_on(bool is_hidden, std::vector<RejectedRecord>& rejected);

 private:
  /// The relation's columns that the table still has.
  struct Layout {
    std::vector<Column> columns;
    /// For each, its place among the relation's attributes.
    std::vector<size_t> attributes;
    /// The places of the key's among `columns`.
    std::vector<size_t> key;
  };

  void bind();
  void pick_columns(std::vector<Datum>& row) const;
  void store(std::span<const Datum> row, Operation operation, std::span<const Datum> old_row, Lsn commit);
  /// False if the key does not fit, so that the table cannot have it.
  bool remove(std::span<const Datum> row);
  std::string key_bytes(std::span<const Datum> row) const;
  void track_deleted_key(const RowChange& change);
  void remove_deleted_keys();
  void seal();
  void check_against_catalog() const;

  FollowedTable& table_;
  PrintValues print_;
  int64_t batch_bytes_;
  TablePosition position_;

  std::optional<Relation> relation_;
  Layout layout_;
  /// Null until a row needs the layout.
  std::unique_ptr<RowBuilder> builder_;
  std::vector<Datum> key_row_;

  // Since the last `hand_on`.
  std::vector<RowChunk> chunks_;
  std::vector<RejectedRecord> rejected_;
  bool is_touched_ = false;
  bool is_truncated_ = false;
  bool has_only_inserts_ = true;
  /// What the rows were taken to mean, which the catalog must bear out.
  std::vector<std::pair<Relation, std::vector<int>>> bindings_;
  std::set<UnknownLabel> unknown_labels_;
  std::set<std::pair<Oid, uint32_t>> partitions_;

  /// Until the log reaches `resumed_at`: the keys whose last change removed them.
  std::unordered_set<std::string> deleted_keys_;
};

}  // namespace bergy::syncing::postgres
