// Says what a write wants of a new snapshot: its files, its intent, and what it read.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/table_state.h"
#include "bergy/progress.h"
#include "bergy/snapshot.h"
#include "bergy/spec/filter.h"
#include "bergy/spec/table_metadata.h"

namespace bergy {

/// What a change means to do, which decides what it conflicts with.
/// The snapshot's `operation` follows from its files.
enum class Intent : uint8_t {
  kAppend,
  /// DELETE or TRUNCATE, in either mode.
  kDelete,
  /// UPDATE, MERGE or upsert, in either mode.
  kUpdate,
  /// INSERT OVERWRITE, with `remove_matching` or `replace_partitions`.
  kOverwrite,
  /// Compaction: the same rows in other files. Added files that state the data sequence number of the
  /// snapshot that was read stay subject to newer equality deletes, and so do not conflict with them.
  kRewrite,
};

enum class Isolation : uint8_t { kSerializable, kSnapshot };

/// `write.COMMAND.isolation-level`, where `command` is `delete`, `update` or `merge`.
Isolation isolation_of(const TableMetadata& metadata, std::string_view command);

/// What a change read, and so what other writers must have left alone.
struct ReadSet {
  /// The head of the branch in Transaction::state() when it was read; nothing if there was none.
  std::optional<int64_t> snapshot_id;
  /// The scan's filter. Overwrites use `remove_matching` or their partitions instead.
  Filter filter;
  Isolation isolation = Isolation::kSerializable;
  /// The data files that the added position deletes and vectors point into. Those that the delete files
  /// name themselves (referenced_data_file) may be left out.
  std::vector<std::string> deleted_from;
};

/// Describes one new snapshot of any kind.
struct SnapshotChange {
  Intent intent = Intent::kAppend;
  /// For messages, such as `MERGE`. Empty for a word that fits the intent.
  std::string description;
  /// It must exist, unless it is `main`.
  std::string branch = std::string(kMainBranch);

  /// Data files, delete files and vectors, of any specs.
  std::vector<DataFile> added_files;
  /// Whether the added files are deleted if they are never committed. False for files that a user supplied.
  bool owns_added_files = true;
  /// As planning gave them: rewritten data files, and delete files that new ones absorb.
  /// The vectors and file-scoped deletes of a removed data file go with it unasked.
  std::vector<DataFile> removed_files;
  /// Removes every data file whose rows all match, also one that another writer adds meanwhile.
  /// A file that matches in part, and is not in `removed_files`, fails the change.
  std::optional<Filter> remove_matching;
  /// Removes the data files of each partition that `added_files` has a file in.
  bool replace_partitions = false;

  /// Nothing for a change that depends on no rows: an append, a metadata-only delete, a plain overwrite,
  /// an equality-delete upsert.
  std::optional<ReadSet> read;
  /// Whatever else was true of the table when the change was made, and must stay so. It is called at every
  /// attempt, and throws ConflictError.
  std::function<void(const TableState& table)> premise;

  /// Added to the snapshot's summary.
  Properties summary;
  /// If the branch's record of progress has this key, the change is dropped.
  std::string idempotency_key;
  /// Stages the snapshot under this write-audit-publish id and moves no branch. Needs `write.wap.enabled`.
  std::string wap_id;
  /// Compared with the branch's record of progress, and set, at every attempt.
  ProgressChange progress;
};

/// The head of a branch to write to; null for `main` before its first commit.
/// Throws NotFoundError for a branch that does not exist, and InvalidInputError for a tag.
const Snapshot* branch_head(const TableMetadata& metadata, std::string_view branch);

}  // namespace bergy
