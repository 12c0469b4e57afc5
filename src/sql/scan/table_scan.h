// Defines the DuckDB table function that reads an Iceberg table, with its metadata columns.
#pragma once

#include <duckdb/common/table_column.hpp>
#include <duckdb/function/table_function.hpp>

#include <optional>

#include "bergy/catalog.h"
#include "bergy/engine/planning.h"
#include "bergy/engine/table_state.h"
#include "bergy/spec/filter.h"

namespace bergy::sql {

/// What a scan reads. The table's columns in SQL are the schema's fields, typed by `to_duckdb`.
struct ScanSource {
  TableState table;
  SelectedSnapshot selected;
  /// As in PlanRequest.
  std::optional<int64_t> appended_after_snapshot_id;
};

/// Ids of the virtual columns. They are clear of those that DuckDB's own file readers use.
inline constexpr duckdb::column_t kFileColumn = (duckdb::column_t{1} << 63) + 100;
inline constexpr duckdb::column_t kPosColumn = kFileColumn + 1;
inline constexpr duckdb::column_t kSpecIdColumn = kFileColumn + 2;
/// Only in tables that have, or had, partition fields.
inline constexpr duckdb::column_t kPartitionColumn = kFileColumn + 3;
/// These two only in version 3.
inline constexpr duckdb::column_t kRowIdColumn = kFileColumn + 4;
inline constexpr duckdb::column_t kLastUpdatedColumn = kFileColumn + 5;

duckdb::virtual_column_map_t virtual_columns(const TableMetadata& metadata);

/// For TableCatalogEntry::GetScanFunction. `entry`, if given, must outlive the query.
duckdb::TableFunction make_table_scan(ScanSource source, duckdb::TableCatalogEntry* entry,
                                      duckdb::unique_ptr<duckdb::FunctionData>& bind_data);

/// What a scan that `make_table_scan` bound reads; null for the bind data of any other function.
const ScanSource* scan_source(const duckdb::FunctionData* bind_data);

/// The part of the query's conditions that the optimiser has pushed into that scan. Every row that the
/// query uses passes it, so it is what a row change must check for conflicts.
Filter pushed_filter(const duckdb::FunctionData& bind_data);

/// The filter that matches just the rows for which the conditions, over the columns of the scan `get`, are
/// all true; nothing if no filter can say that.
std::optional<Filter> exact_filter(duckdb::ClientContext& context,
                                   const duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& conditions,
                                   const duckdb::LogicalGet& get);

/// Adds `iceberg_scan` and the settings of scans. Call it once, when the database is open.
void register_scan_functions(duckdb::DatabaseInstance& database);

}  // namespace bergy::sql
