// Shares a scan's files out among DuckDB's threads, and picks the reader for each.
#pragma once

#include <duckdb/function/table_function.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "bergy/engine/lookahead.h"
#include "sql/scan/direct_parquet.h"
#include "sql/scan/scan_binding.h"

namespace bergy::sql {

/// The values of the setting `iceberg_reader`.
enum class ReaderChoice : uint8_t { kAuto, kLibrary, kDuckDb };

/// One execution of a scan: hands out parts of files, in order, to DuckDB's threads.
class ScanRun : public duckdb::GlobalTableFunctionState {
  struct File;

 public:
  /// A thread's present part.
  struct Cursor {
    size_t index = 0;
    std::shared_ptr<File> file;
    std::unique_ptr<PartReader> reader;
  };

  ScanRun(duckdb::ClientContext& client, const ScanBinding& scan, const duckdb::TableFunctionInitInput& input,
          ReaderChoice choice);

  const ScanRequest& request() const { return request_; }
  duckdb::idx_t MaxThreads() const override { return std::max<size_t>(parts_.size(), 1); }

  /// Fills the chunk with at least one row, or returns false at the end. Errors name the file.
  bool next(duckdb::ClientContext& client, Cursor& cursor, duckdb::DataChunk& chunk);

  double percent_done() const;
  /// What each stage skipped, for EXPLAIN ANALYZE.
  duckdb::InsertionOrderPreservingMap<std::string> describe();

 private:
  struct File {
    const ScanTask* task = nullptr;
    std::mutex mutex;
    std::optional<ParquetLayout> layout;
    std::unique_ptr<DirectParquetFile> direct;
  };

  struct Part {
    // Let go when the part is handed out, so that a file closes after its last part.
    std::shared_ptr<File> file;
    FileRange range;
  };

  bool advance(duckdb::ClientContext& client, Cursor& cursor);
  void open_parquet(duckdb::ClientContext& client, File& file);

  ReaderChoice choice_;
  ScanRequest request_;
  std::shared_ptr<const ScanPlan> plan_;
  std::vector<Part> parts_;
  Lookahead lookahead_{request_.context};
  std::atomic<size_t> next_part_ = 0;
  // Held shared while a part is opened, so that `describe` can wait for whole counts.
  std::shared_mutex opening_;
  int64_t files_skipped_at_run_time_ = 0;
  std::atomic<int64_t> row_groups_ = 0;
  std::atomic<int64_t> row_groups_skipped_ = 0;
};

}  // namespace bergy::sql
