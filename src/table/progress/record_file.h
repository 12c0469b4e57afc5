// The file that holds one version of a table's record of progress. docs/progress.md describes its format.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/engine/table_state.h"

namespace bergy::table::progress {

/// A digest of an entry's kind and name. No name is stored, so none can outlive an erasure.
using EntryId = std::array<uint8_t, 16>;
enum class EntryKind : uint8_t { kKey = 'k', kFile = 'f', kValue = 'v' };
EntryId entry_id(EntryKind kind, std::string_view name);

/// Nothing if the record does not have the entry.
using EntryValue = std::optional<std::string>;

struct Change {
  EntryId id{};
  EntryValue before;
  EntryValue after;
};

/// The sorted entries in one file. A record is a list of runs, in which an earlier one overrules a later.
struct Run {
  /// Of the snapshot whose file holds it.
  int64_t snapshot_id = 0;
  /// Before compression.
  int64_t bytes = 0;
  /// If not 0: the run counts only if this expired snapshot was an ancestor, which cannot be told.
  int64_t unproven_with = 0;

  bool operator==(const Run&) const = default;
};

struct RecordHeader {
  int64_t snapshot_id = 0;
  int64_t sequence_number = 0;
  int64_t timestamp_ms = 0;
  /// The snapshot of the record that this one follows; 0 for none.
  int64_t previous = 0;
  /// Whether the file marks what its snapshot changed. One that was written for it later does not.
  bool has_changes = false;
  std::vector<Run> runs;
};

/// Throws NotFoundError or CorruptFileError, which name the file.
class RecordFile {
 public:
  /// Reads the header.
  RecordFile(const TableState& table, const StatisticsFile& listed);

  const RecordHeader& header() const { return header_; }

  struct Found {
    /// Among the ids that were asked for.
    size_t index = 0;
    EntryValue value;
  };
  /// The entries of the file's own run among `ids`, which are sorted. Reads only the blocks that they are in.
  std::vector<Found> find(std::span<const EntryId> ids) const;
  /// What the file's snapshot changed, in order of id.
  std::vector<Change> changes() const;

  size_t block_count() const { return blocks_.size(); }
  std::string read_block(size_t index) const;
  [[nodiscard]] Prefetched prefetch_all() const;

 private:
  [[nodiscard]] Prefetched prefetch(std::span<const EntryId> ids) const;
  std::string read(ByteRange range) const;

  /// For messages.
  std::string name_;
  std::unique_ptr<InputFile> input_;
  /// The first bytes, which are all that most files have.
  std::string start_;
  RecordHeader header_;
  std::vector<ByteRange> blocks_;
};

struct EncodedRecord {
  std::string bytes;
  int64_t footer_size = 0;
};

/// How large a run of only these changes is.
int64_t run_bytes(std::span<const Change> changes);

/// A file whose own run has `marked`, then `unmarked`, then the runs of `merged`, each overruling the next.
/// The changes are sorted by id. The new run goes before those of `header`.
EncodedRecord encode_record(RecordHeader header, std::span<const Change> marked,
                            std::span<const Change> unmarked, std::span<const RecordFile> merged);

}  // namespace bergy::table::progress
