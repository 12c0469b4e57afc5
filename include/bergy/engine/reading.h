// Reads a scan's tasks, or finds which of their rows are deleted for a reader of the caller's own.
#pragma once

#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <optional>

#include <functional>
#include <map>
#include <mutex>
#include <span>

#include "bergy/batch_stream.h"
#include "bergy/engine/table_state.h"
#include "bergy/engine/tasks.h"
#include "bergy/spec/name_mapping.h"

namespace bergy {

namespace data {
class DeleteCache;
class OpenParquetFiles;
}  // namespace data

/// Whether a scan keeps decoded columns in the process's cache, and takes them from there. It is off for work
/// that must see the files as they are now, or that will not read them again.
enum class Caching : uint8_t { kOff, kOn };

/// What a scan's readers have met so far in Parquet files.
struct ReadCounts {
  int64_t row_groups = 0;
  /// By their statistics and bloom filters.
  int64_t row_groups_skipped = 0;
  /// In the other row groups, by the index of their pages.
  int64_t rows_skipped = 0;
  /// Rows times columns.
  int64_t values_from_cache = 0;
};

/// What the readers of one scan of one snapshot share, so that each delete file is read once.
/// Safe to share between threads.
class ScanContext {
 public:
  explicit ScanContext(TableState table, Caching caching = Caching::kOff);
  ~ScanContext();

  const TableState& table() const { return table_; }
  /// Null if the table has none. Throws CorruptFileError if it cannot be parsed.
  const NameMapping* name_mapping() const;
  Caching caching() const { return caching_; }
  ReadCounts counts() const;
  /// For bergy's own use.
  data::DeleteCache& deletes() const { return *deletes_; }
  data::OpenParquetFiles& parquet_files() const { return *parquet_files_; }
  /// All who have a remote file open at one time share it, and so what has been fetched of it.
  std::shared_ptr<InputFile> open(const std::string& location, int64_t size_hint) const;

 private:
  TableState table_;
  Caching caching_;
  std::optional<NameMapping> name_mapping_;
  std::exception_ptr name_mapping_error_;
  std::unique_ptr<data::DeleteCache> deletes_;
  std::unique_ptr<data::OpenParquetFiles> parquet_files_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::weak_ptr<InputFile>> remote_files_;
};

/// `_file`, `_pos`, `_deleted`, `_spec_id`, `_partition`, `_row_id` and `_last_updated_sequence_number`.
std::vector<Field> metadata_columns(const TableMetadata& metadata);
/// One of them, by its id in field_ids.
Field metadata_column(const TableMetadata& metadata, int32_t field_id);

/// The task's rows that lie in `range`, pass `filter` and are not deleted, in the file's order. `columns` are
/// any of the table's fields and metadata columns. It works on the thread that pulls. Errors name the file.
BatchStream read_rows(std::shared_ptr<const ScanContext> context, ScanTask task, const Schema& columns,
                      Filter filter = {}, FileRange range = {});

/// Which of a task's rows a reader will look at. It may not be told of deleted rows that lie outside.
struct RowsOfInterest {
  Filter filter;
  FileRange range;
  int64_t first_position = 0;
  int64_t end_position = std::numeric_limits<int64_t>::max();
};

/// Calls `visit` with the positions of the task's deleted rows, in order, many at a time. For equality
/// deletes, it reads the key columns of the data file.
void for_each_deleted_row(const ScanContext& context, const ScanTask& task, const RowsOfInterest& rows,
                          const std::function<void(std::span<const uint64_t> positions)>& visit);

}  // namespace bergy
