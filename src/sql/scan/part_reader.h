// Reads a part of a table's file into DuckDB's chunks, with the scan's filters applied.
#pragma once

#include <duckdb/common/types/data_chunk.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/table_filter.hpp>
#include <duckdb/planner/table_filter_state.hpp>
#include <memory>
#include <vector>

#include "bergy/engine/reading.h"
#include "bergy/spec/filter.h"
#include "sql/scan/arrow_vectors.h"

namespace bergy::sql {

/// Stands for no column at all, in a query that only counts.
inline constexpr int32_t kNoFieldId = -1;

/// What one run of a scan asks of every file, shared out between the library and DuckDB.
struct ScanRequest {
  /// `columns` has one for each column of the chunks: fields of the table, metadata columns, or kNoFieldId.
  /// The query uses those of `outputs`, or all if that is empty. `filters` may be null.
  ScanRequest(duckdb::ClientContext& client, std::shared_ptr<const ScanContext> context,
              std::vector<Field> columns, const duckdb::vector<duckdb::idx_t>& outputs,
              const duckdb::TableFilterSet* filters);

  std::shared_ptr<const ScanContext> context;
  std::vector<Field> columns;

  /// The columns that the library gives, and the place among them of each of the chunk's, or -1.
  Schema decoded;
  std::vector<int> places;

  /// Those that columns or filters may name.
  std::vector<VariantPart> variant_parts;

  /// Those of the filters that only the library applies.
  Filter library_filter;
  /// Those that it cannot; null if there are none.
  duckdb::unique_ptr<duckdb::Expression> condition;
  /// The Bloom filters of joins, by column.
  std::vector<std::pair<duckdb::idx_t, const duckdb::TableFilter*>> join_filters;
};

/// Reads the live, matching rows of a part of one data file.
class PartReader {
 public:
  /// `filter` is the request's `library_filter`, with anything else that the wanted rows pass. `request` must
  /// outlive it.
  PartReader(duckdb::ClientContext& client, const ScanRequest& request, const ScanTask& task, FileRange range,
             const Filter& filter);

  /// Fills a chunk that has just been reset, perhaps with no rows; false at the end.
  bool next(duckdb::DataChunk& chunk);

 private:
  void apply_join_filters(duckdb::DataChunk& chunk);

  const ScanRequest& request_;
  ChunkReader chunks_;
  duckdb::ExpressionExecutor executor_;
  std::vector<duckdb::unique_ptr<duckdb::TableFilterState>> join_states_;
};

}  // namespace bergy::sql
