#include "sql/confined/table_query.h"

#include <algorithm>
#include <mutex>

#include "sql/confined/confined_database.h"
#include "sql/results/cell_texts.h"
#include "sql/scan/scan_binding.h"

namespace bergy::sql {
namespace {

/// Keeps alive what a scan's tests of files are evaluated in.
struct PlannedQuery {
  PlannedQuery(ScanSource source, const std::string& condition)
      : database(std::move(source)), statement(database.prepare(condition)) {}

  ConfinedDatabase database;
  duckdb::unique_ptr<duckdb::PreparedStatement> statement;
  std::mutex mutex;
};

std::vector<Row> rows_of(ConfinedDatabase& database, const std::string& condition, size_t count) {
  duckdb::vector<duckdb::Value> no_parameters;
  const auto result = database.prepare(condition, count)->Execute(no_parameters, false);
  if (result->HasError()) throw_condition_error(result->GetErrorObject());
  std::vector<Row> rows;
  while (const auto chunk = result->Fetch()) {
    const size_t first = rows.size();
    rows.resize(first + chunk->size());
    for (duckdb::Vector& values : chunk->data) {
      duckdb::DataChunk column;
      column.data.emplace_back(values);
      column.SetCardinality(chunk->size());
      const CellFormat format = values.GetType().IsNested() ? CellFormat::kJson : CellFormat::kText;
      for (size_t row = first; Row& cell : to_rows(database.context(), column, format))
        rows[row++].push_back(std::move(cell[0]));
    }
  }
  return rows;
}

}  // namespace

Skipping skipping_of(const TableState& table, const Schema& schema, const std::string& condition) {
  // Which files there are does not change how they are chosen, so the scan is given none to plan.
  const auto query = std::make_shared<PlannedQuery>(ScanSource{table, {.schema = &schema}}, condition);
  const duckdb::PhysicalTableScan* scan = scan_of(*query->statement);
  if (scan == nullptr) return {.filter = Filter::never()};

  const auto& binding = scan->bind_data->Cast<ScanBinding>();
  Skipping skipping{.filter = binding.filter(), .field_ids = binding.tested_fields()};
  if (!skipping.field_ids.empty()) {
    skipping.failed_test = [query, &binding](const DataFile& file) {
      const std::scoped_lock lock(query->mutex);
      const duckdb::Expression* test = binding.failed_test(file);
      return test == nullptr ? "" : test->ToString();
    };
  }
  if (scan->table_filters) {
    skipping.run_time_filter =
        push_down(query->database.context(), *scan->table_filters, binding.fields_of(scan->column_ids));
  }
  for (const Filter* filter : {&skipping.filter, &skipping.run_time_filter})
    std::ranges::copy(referenced_fields(*filter), std::back_inserter(skipping.field_ids));
  return skipping;
}

std::vector<Row> matching_rows(const TableState& table, const SelectedSnapshot& selected,
                               const std::string& condition, size_t count) {
  ConfinedDatabase database({table, selected});
  return rows_of(database, condition, count);
}

std::vector<Row> planned_rows(const TableState& table, const SelectedSnapshot& selected, ScanPlan plan,
                              size_t count) {
  ConfinedDatabase database({table, selected}, std::move(plan));
  return rows_of(database, "", count);
}

}  // namespace bergy::sql
