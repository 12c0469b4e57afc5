// Reads a snapshot's manifests and their entries, as plain values.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/data_file.h"

namespace bergy {

struct Snapshot;
struct TableState;

/// One partition field's values across a manifest.
struct PartitionSummary {
  bool contains_null = false;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower_bound;
  std::optional<std::string> upper_bound;
};

enum class ManifestContent : uint8_t { kData = 0, kDeletes = 1 };

/// Marks the sequence numbers of a manifest that no manifest list has named yet.
inline constexpr int64_t kUnassignedSequenceNumber = -1;

/// An entry of a manifest list. An absent count is unknown, not zero.
struct ManifestFile {
  std::string path;
  int64_t length = 0;
  int32_t spec_id = 0;
  ManifestContent content = ManifestContent::kData;
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  std::optional<int64_t> added_snapshot_id;
  std::optional<int32_t> added_files_count;
  std::optional<int32_t> existing_files_count;
  std::optional<int32_t> deleted_files_count;
  std::optional<int64_t> added_rows_count;
  std::optional<int64_t> existing_rows_count;
  std::optional<int64_t> deleted_rows_count;
  /// Empty if the writer gave none.
  std::vector<PartitionSummary> partitions;
  std::optional<std::string> key_metadata;
  std::optional<int64_t> first_row_id;

  bool may_have_live_files() const { return added_files_count != 0 || existing_files_count != 0; }
};

enum class EntryStatus : uint8_t { kExisting = 0, kAdded = 1, kDeleted = 2 };

struct ManifestEntry {
  EntryStatus status = EntryStatus::kAdded;
  /// The snapshot that added the file or, with kDeleted, removed it.
  int64_t snapshot_id = 0;
  DataFile file;

  bool is_live() const { return status != EntryStatus::kDeleted; }
};

struct ManifestReadOptions {
  /// The fields whose statistics to decode; the rest are skipped. All, if absent.
  std::optional<std::vector<int32_t>> stats_of;
};

/// The snapshot's manifests, in the order of its list, where writers put the newest first.
/// Throws CorruptFileError, naming the list, and AccessDeniedError if its key is not at hand.
std::vector<ManifestFile> load_manifests(const TableState& table, const Snapshot& snapshot);

/// Calls `visit` for each entry in order, deleted ones too, with inherited ids and numbers filled in, and
/// without the bounds that are known to be unreliable. The entry is reused for the next call, so copy or move
/// from it. Several threads may each read a manifest. Throws CorruptFileError, naming the manifest.
void for_each_entry(const TableState& table, const ManifestFile& manifest, const ManifestReadOptions& options,
                    const std::function<void(ManifestEntry&)>& visit);

/// `PARQUET`, `ORC`, `AVRO` or `PUFFIN`.
std::string_view to_string(FileFormat format);
/// In any letter case. Throws UnsupportedError.
FileFormat parse_file_format(std::string_view name);

/// The one data file that a position delete file or vector is for, by `referenced_data_file` or by equal
/// bounds on its path column; empty if it may be for several.
std::string_view referenced_data_file(const DataFile& deletes);

}  // namespace bergy
