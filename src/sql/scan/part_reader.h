// The interface by which a SQL scan reads part of a file, and the reader that uses the library.
#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/table_filter.hpp>

#include <memory>
#include <vector>

#include "bergy/engine/reading.h"
#include "bergy/spec/filter.h"

namespace bergy::sql {

/// Stands for no column at all, in a query that only counts.
inline constexpr int32_t kNoFieldId = -1;

/// What one run of a scan asks of every file.
struct ScanRequest {
  std::shared_ptr<const ScanContext> context;
  /// One for each column of the chunks: fields of the table, metadata columns, or kNoFieldId.
  std::vector<Field> columns;
  /// By column. Readers must apply them exactly. Null if there are none.
  const duckdb::TableFilterSet* filters = nullptr;
  /// A reader may drop any row that fails it, but need not.
  Filter pruning_filter;
};

/// Reads the live, matching rows of a part of one data file.
class PartReader {
 public:
  virtual ~PartReader() = default;
  /// Fills a chunk that has just been reset, perhaps with no rows; false at the end.
  virtual bool next(duckdb::DataChunk& chunk) = 0;
};

/// Through the library, which reads any file.
std::unique_ptr<PartReader> read_with_library(duckdb::ClientContext& client, const ScanRequest& request,
                                              const ScanTask& task, FileRange range);

/// Applies the filters that a file's decoder has not.
class ChunkFilter {
 public:
  explicit ChunkFilter(duckdb::ClientContext& client) : executor_(client), selection_(STANDARD_VECTOR_SIZE) {}

  /// All of them before the first `apply`.
  void add(duckdb::idx_t column, const duckdb::LogicalType& type, const duckdb::TableFilter& filter);
  void apply(duckdb::DataChunk& chunk);

 private:
  duckdb::unique_ptr<duckdb::Expression> condition_;
  duckdb::ExpressionExecutor executor_;
  duckdb::SelectionVector selection_;
};

}  // namespace bergy::sql
