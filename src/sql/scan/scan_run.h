// Shares a scan's files out among DuckDB's threads.
#pragma once

#include <duckdb/function/table_function.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "bergy/engine/lookahead.h"
#include "sql/scan/part_reader.h"
#include "sql/scan/scan_binding.h"

namespace bergy::sql {

/// One execution of a scan: hands out parts of files, in order, to DuckDB's threads.
class ScanRun : public duckdb::GlobalTableFunctionState {
 public:
  /// A thread's present part.
  struct Cursor {
    size_t index = 0;
    const ScanTask* task = nullptr;
    std::unique_ptr<PartReader> reader;
  };

  ScanRun(duckdb::ClientContext& client, const ScanBinding& scan, const duckdb::TableFunctionInitInput& input,
          Caching caching);

  const ScanRequest& request() const { return request_; }
  duckdb::idx_t MaxThreads() const override { return std::max<size_t>(parts_.size(), 1); }

  /// Fills the chunk with at least one row, or returns false at the end. Errors name the file.
  bool next(duckdb::ClientContext& client, Cursor& cursor, duckdb::DataChunk& chunk);

  double percent_done() const;
  /// What each stage skipped, for EXPLAIN ANALYZE.
  duckdb::InsertionOrderPreservingMap<std::string> describe();

 private:
  struct Part {
    const ScanTask* task = nullptr;
    FileRange range;
    bool is_first_of_file = false;
  };

  bool advance(duckdb::ClientContext& client, Cursor& cursor);

  ScanRequest request_;
  Filter pruning_filter_;
  Filter boundary_at_start_;
  std::shared_ptr<const ScanPlan> plan_;
  std::optional<WantedRows> wanted_rows_;
  int64_t known_files_;
  std::vector<Part> parts_;
  Lookahead lookahead_{request_.context};
  std::atomic<size_t> next_part_ = 0;
  // Held shared while a part is opened, so that `describe` can wait for whole counts.
  std::shared_mutex opening_;
  std::atomic<int64_t> files_skipped_at_run_time_ = 0;
};

}  // namespace bergy::sql
