// Writes deleted row positions as deletion vectors or position delete files.
#pragma once

#include <cstdint>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "bergy/row_changes.h"
#include "data/write/new_files.h"
#include "format/puffin/deletion_vector.h"

namespace bergy::rows {

/// Rows to delete from one data file.
struct FileHits {
  ScanTask task;
  PositionSet positions;
};

struct WrittenDeletes {
  std::vector<DataFile> added;
  /// The earlier vectors and delete files that the new ones take in.
  std::vector<DataFile> replaced;
};

/// Whether a partition's data files share their position delete files, by `write.delete.granularity`.
bool deletes_by_partition(const TableMetadata& metadata);

/// A position delete file with fewer rows is taken in by the next one of its data file.
inline constexpr int64_t kFewestLastingDeletes = 250'000;

/// Which of a data file's earlier position delete files its new one takes in.
enum class Absorb : uint8_t {
  kAll,
  /// Not those that are large, and much larger than the new one. A position is then written a few times in
  /// all, and not at every change to its data file.
  kSmall,
};

/// Writes deletion vectors in a version 3 table, and otherwise position delete files: one for each data
/// file, which takes in its earlier ones, or by `write.delete.granularity` one for each partition.
WrittenDeletes write_position_deletes(const ScanContext& context, std::vector<FileHits> hits,
                                      data::NewFiles& files, const WriteOptions& options,
                                      Absorb absorb = Absorb::kAll);

Schema position_delete_schema();
data::BatchPtr position_delete_batch(const std::string& data_file, std::vector<int64_t> positions);

}  // namespace bergy::rows
