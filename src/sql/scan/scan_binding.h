// Plans a table's scan for DuckDB's optimiser, taking its filters and giving it estimates.
#pragma once

#include <duckdb/function/table_function.hpp>

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "bergy/engine/planning.h"
#include "sql/planning/file_expressions.h"
#include "sql/scan/filter_pushdown.h"
#include "sql/scan/table_scan.h"
#include "sql/scan/top_rows.h"
#include "sql/scan/variant_scan.h"

namespace bergy::sql {

/// A scan as the optimiser sees it: a snapshot, and the filter pushed into it so far.
class ScanBinding : public duckdb::TableFunctionData {
 public:
  ScanBinding(ScanSource source, duckdb::TableCatalogEntry* entry)
      : source_(std::move(source)), entry_(entry) {}

  const ScanSource& source() const { return source_; }
  duckdb::TableCatalogEntry* entry() const { return entry_; }
  const Filter& filter() const { return filter_; }
  VariantScan& variants() { return variants_; }
  const VariantScan& variants() const { return variants_; }

  /// The fields that DuckDB's column ids stand for.
  std::vector<Field> fields_of(const duckdb::vector<duckdb::ColumnIndex>& columns) const;

  /// Narrows the filter by the conditions. It removes those that every row still to be read satisfies, and
  /// puts ranges of a column in place of tests of its functions.
  void push_down(duckdb::ClientContext& context, const duckdb::LogicalGet& get,
                 duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>& conditions);

  /// A condition beyond the filter that the file's manifest proves false in all its rows, or null. The file
  /// needs the statistics of `tested_fields`.
  const duckdb::Expression* failed_test(const DataFile& file) const;
  const std::vector<int32_t>& tested_fields() const { return kept_ids_; }

  /// Not before the optimiser has been at the scan.
  bool has_been_planned() const { return has_been_planned_; }

  /// As SQL: the conditions that no filter says anything of, and that ruled out no file in another way.
  std::vector<std::string> conditions_that_cannot_prune() const;

  /// Cheapest before it is first planned.
  void keep_statistics_of(const std::vector<int32_t>& field_ids);

  /// Once it is optimised: the scan is to read these tasks alone, since the totals of the others are known.
  void read_only(ScanPlan rest, int64_t known_files);
  int64_t known_files() const { return known_files_.value_or(0); }

  void want(WantedRows rows) { wanted_rows_ = std::move(rows); }
  /// Nothing unless a top-N gets the scan's rows.
  const std::optional<WantedRows>& wanted_rows() const { return wanted_rows_; }

  /// The tasks under the present filter, planned once.
  std::shared_ptr<const ScanPlan> plan() const;
  /// The same with the statistics of these fields, planned anew if need be.
  std::shared_ptr<const ScanPlan> plan_with_stats(std::vector<int32_t> field_ids) const;

  /// A guess at the number of distinct values, by which DuckDB orders joins. It holds no bounds: DuckDB
  /// would size arrays by them, and a manifest may be wrong.
  duckdb::unique_ptr<duckdb::BaseStatistics> estimate_column(duckdb::column_t column) const;

  duckdb::unique_ptr<FunctionData> Copy() const override { return duckdb::make_uniq<ScanBinding>(*this); }
  bool Equals(const FunctionData& other) const override { return this == &other; }
  bool SupportStatementCache() const override { return false; }

 private:
  // A condition that no filter says, but that may have one value in a whole file.
  struct FileTest {
    std::shared_ptr<const duckdb::Expression> condition;
    std::shared_ptr<FileExpression> expression;
    mutable bool has_skipped_a_file = false;

    bool rules_out(const DataFile& file, const TableMetadata& metadata) const;
  };

  void add_file_test(const duckdb::Expression& condition, const ColumnTerms& terms);
  bool every_row_passes(const duckdb::Expression& condition, const Pushdown& pushed,
                        const ColumnTerms& terms) const;
  std::shared_ptr<const ScanPlan> plan_anew(std::vector<int32_t> stats_of) const;

  ScanSource source_;
  duckdb::TableCatalogEntry* entry_;
  Filter filter_;
  VariantScan variants_;
  std::vector<FileTest> file_tests_;
  std::vector<std::shared_ptr<const duckdb::Expression>> untranslated_;
  // The query's columns that could be keys of a join. The plan keeps their statistics.
  std::vector<int32_t> key_ids_;
  // And those of these.
  std::vector<int32_t> kept_ids_;
  std::optional<int64_t> known_files_;
  std::optional<WantedRows> wanted_rows_;
  // Filled while the query is optimised, which one thread does.
  mutable std::optional<std::map<int32_t, int64_t>> recorded_distinct_;
  mutable std::shared_ptr<const ScanPlan> plan_;
  mutable bool has_been_planned_ = false;
};

}  // namespace bergy::sql
