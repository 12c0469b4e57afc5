// Plans a table's scan for DuckDB's optimiser, taking its filters and giving it estimates.
#pragma once

#include <duckdb/function/partition_stats.hpp>
#include <duckdb/function/table_function.hpp>

#include <memory>
#include <vector>

#include "bergy/engine/planning.h"
#include "sql/scan/table_scan.h"

namespace bergy::sql {

/// A scan as the optimiser sees it: a snapshot, and the filter pushed into it so far.
class ScanBinding : public duckdb::TableFunctionData {
 public:
  ScanBinding(ScanSource source, duckdb::TableCatalogEntry* entry)
      : source_(std::move(source)), entry_(entry) {}

  const ScanSource& source() const { return source_; }
  duckdb::TableCatalogEntry* entry() const { return entry_; }
  const Filter& filter() const { return filter_; }

  /// The fields that DuckDB's column ids stand for.
  std::vector<Field> fields_of(const duckdb::vector<duckdb::ColumnIndex>& columns) const;

  /// Narrows the filter by the conditions, and removes those that every row still to be read satisfies.
  void push_down(duckdb::ClientContext& context, const duckdb::LogicalGet& get,
                 duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& conditions);

  /// The tasks under the present filter, planned once.
  std::shared_ptr<const ScanPlan> plan() const;
  /// The same with the statistics of these fields, planned anew if need be.
  std::shared_ptr<const ScanPlan> plan_with_stats(std::vector<int32_t> field_ids) const;

  /// A guess at the number of distinct values, by which DuckDB orders joins. It holds no bounds: DuckDB
  /// would size arrays by them, and a manifest may be wrong.
  duckdb::unique_ptr<duckdb::BaseStatistics> estimate_column(duckdb::column_t column) const;

  /// What lets DuckDB answer `count(*)`, `min` and `max` from metadata; nothing if that would not be exact.
  duckdb::vector<duckdb::PartitionStatistics> exact_totals() const;

  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<ScanBinding>(*this); }
  bool Equals(const FunctionData& other) const override { return this == &other; }
  bool SupportStatementCache() const override { return false; }

 private:
  bool every_row_passes(const Filter& filter) const;
  std::shared_ptr<const ScanPlan> plan_anew(std::vector<int32_t> stats_of) const;

  ScanSource source_;
  duckdb::TableCatalogEntry* entry_;
  Filter filter_;
  bool has_remaining_conditions_ = false;
  // The query's columns that could be keys of a join. The plan keeps their statistics.
  std::vector<int32_t> key_ids_;
  // Filled while the query is optimised, which one thread does.
  mutable std::shared_ptr<const ScanPlan> plan_;
};

}  // namespace bergy::sql
