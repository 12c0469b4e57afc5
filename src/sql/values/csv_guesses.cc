// DuckDB guesses the types of a CSV file's columns, and `12345678901234567.89` does not survive its guess of
// DOUBLE. So such a column is read as text, which is stored exactly. Where it is computed with, it takes the
// guessed type, and a value that this would change is refused.

#include <duckdb/common/multi_file/multi_file_states.hpp>
#include <duckdb/function/table/read_csv.hpp>
#include <duckdb/planner/operator/logical_get.hpp>

#include "base/formatted.h"
#include "bergy/error.h"
#include "sql/values/guessed_types.h"

namespace bergy::sql {
namespace {

using duckdb::ColumnBinding;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;

/// Whether the type was guessed, may have cost digits or a spelling, and needs no option to be read from
/// text.
bool is_lossy_guess(const duckdb::CSVReaderOptions& options, const LogicalType& type) {
  if (options.columns_set || !options.sql_type_list.empty() || options.ignore_errors.GetValue()) return false;
  switch (type.id()) {
    case LogicalTypeId::DOUBLE:
      return options.decimal_separator == "." && options.thousands_separator == '\0';
    case LogicalTypeId::BOOLEAN:
    case LogicalTypeId::TIME: return true;
    case LogicalTypeId::DATE:
      return !options.dialect_options.date_format.at(LogicalTypeId::DATE).IsSetByUser();
    case LogicalTypeId::TIMESTAMP:
    case LogicalTypeId::TIMESTAMP_TZ:
      return !options.dialect_options.date_format.at(LogicalTypeId::TIMESTAMP).IsSetByUser();
    default: return false;
  }
}

}  // namespace

void guard_csv_guesses(duckdb::PlannerExtensionInput& input, PlanSlot& scan, ColumnUses* uses) {
  auto& csv = scan->Cast<duckdb::LogicalGet>();
  const duckdb::CSVReaderOptions& options =
      csv.bind_data->Cast<duckdb::MultiFileBindData>().bind_data->Cast<duckdb::ReadCSVData>().options;
  duckdb::unordered_map<duckdb::idx_t, LogicalType> texts;
  std::map<duckdb::idx_t, Guess> computed_with;
  for (duckdb::idx_t i = 0; i < csv.GetColumnIds().size(); ++i) {
    const duckdb::idx_t column = csv.GetColumnIds()[i].GetPrimaryIndex();
    const ColumnBinding binding(csv.table_index, i);
    if (column >= csv.returned_types.size() || !is_lossy_guess(options, csv.returned_types[column])) continue;
    const Guess guess{
        csv.returned_types[column], "CSV column " + csv.names[column],
        formatted("give it another type with read_csv(..., types = {{'{}': ...}})", csv.names[column]),
        uses != nullptr};
    const bool is_double = guess.type == LogicalType::DOUBLE;
    if (uses != nullptr && uses->is_stored(binding)) {
      const bool is_stored_as_text = uses->is_stored_as_text(binding);
      uses->set_type(binding, LogicalType::VARCHAR, [&](ExpressionSlot text) {
        // As numbers, `1.10` would match a stored `1.1`.
        if (is_double && is_stored_as_text)
          throw InvalidInputError(formatted(
              "the {} is used as a guessed DOUBLE, but stored as text, which may have another spelling; {}",
              guess.column, guess.advice));
        return guessed_value_of(input.context, std::move(text), guess);
      });
    } else if (is_double) {
      computed_with.emplace(i, guess);
    } else {
      continue;
    }
    csv.returned_types[column] = texts[column] = LogicalType::VARCHAR;
  }
  if (!texts.empty()) csv.function.type_pushdown(input.context, csv.bind_data, texts);
  convert_columns(input, scan, computed_with);
}

}  // namespace bergy::sql
