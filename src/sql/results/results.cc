#include "sql/results/results.h"

#include <duckdb.hpp>
#include <duckdb/execution/executor.hpp>

#include "base/formatted.h"
#include "base/text.h"
#include "sql/errors.h"
#include "sql/results/arrow_results.h"
#include "sql/results/json_text.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::LogicalTypeId;

std::string to_json(duckdb::ClientContext& context, const duckdb::Value& value) {
  if (value.IsNull()) return "null";
  const LogicalType& type = value.type();
  const auto text_of = [&](const duckdb::Value& scalar, const LogicalType& as = LogicalType::VARCHAR) {
    return duckdb::StringValue::Get(scalar.CastAs(context, as));
  };
  std::vector<std::string> items;
  switch (type.id()) {
    case LogicalTypeId::VARIANT: return text_of(value, LogicalType::JSON());
    case LogicalTypeId::UNION: return to_json(context, duckdb::UnionValue::GetValue(value));
    case LogicalTypeId::LIST:
    case LogicalTypeId::ARRAY:
      for (const duckdb::Value& item : type.id() == LogicalTypeId::LIST
                                           ? duckdb::ListValue::GetChildren(value)
                                           : duckdb::ArrayValue::GetChildren(value)) {
        items.push_back(to_json(context, item));
      }
      return formatted("[{}]", join(items, ","));
    case LogicalTypeId::MAP:
      for (const duckdb::Value& entry : duckdb::MapValue::GetChildren(value)) {
        const auto& pair = duckdb::StructValue::GetChildren(entry);
        items.push_back(json_string(text_of(pair[0])) + ":" + to_json(context, pair[1]));
      }
      return formatted("{{{}}}", join(items, ","));
    case LogicalTypeId::STRUCT:
      for (const duckdb::Value& member : duckdb::StructValue::GetChildren(value)) {
        const std::string& name = duckdb::StructType::GetChildName(type, items.size());
        items.push_back(json_string(name.empty() ? formatted("col{}", items.size() + 1) : name) + ":" +
                        to_json(context, member));
      }
      return formatted("{{{}}}", join(items, ","));
    default: return json_scalar(text_of(value), type);
  }
}

void fill_column(duckdb::ClientContext& context, duckdb::Vector& values, CellFormat format, size_t column,
                 std::vector<Row>& rows) {
  const LogicalType& type = values.GetType();
  if (format == CellFormat::kJson && type.IsNested()) {
    for (idx_t row = 0; row < rows.size(); ++row) {
      const duckdb::Value value = values.GetValue(row);
      if (!value.IsNull()) rows[row][column] = to_json(context, value);
    }
    return;
  }
  duckdb::Vector texts(LogicalType::VARCHAR);
  duckdb::VectorOperations::Cast(context, values, texts, rows.size());
  texts.Flatten(rows.size());
  for (idx_t row = 0; row < rows.size(); ++row) {
    if (duckdb::FlatVector::IsNull(texts, row)) continue;
    std::string text = duckdb::FlatVector::GetData<duckdb::string_t>(texts)[row].GetString();
    rows[row][column] = format == CellFormat::kJson ? json_scalar(std::move(text), type) : std::move(text);
  }
}

void deliver_plan(duckdb::QueryResult& result, ResultHandler& handler) {
  std::string plan;
  while (const auto chunk = fetch_chunk(result)) {
    for (idx_t row = 0; row < chunk->size(); ++row) plan += chunk->data.back().GetValue(row).ToString();
  }
  handler.plan(plan);
}

}  // namespace

std::unique_ptr<duckdb::DataChunk> fetch_chunk(duckdb::QueryResult& result) {
  // A thread that fails interrupts the others, and a fetch would report the interruption in place of its
  // cause.
  if (result.type == duckdb::QueryResultType::STREAM_RESULT) {
    auto& stream = result.Cast<duckdb::StreamQueryResult>();
    if (stream.context && stream.context->interrupted && stream.IsOpen()) {
      duckdb::Executor& executor = duckdb::Executor::Get(*stream.context);
      if (executor.HasError()) throw_error(executor.GetError());
    }
  }
  auto chunk = result.Fetch();
  if (result.HasError()) throw_error(result.GetErrorObject());
  return chunk && chunk->size() > 0 ? std::move(chunk) : nullptr;
}

void deliver(const ResultTable& table, ResultHandler& handler) {
  std::vector<ResultColumn> columns;
  for (const Field& column : table.columns) {
    const LogicalType type = to_duckdb(column.type);
    columns.push_back({column.name, type.ToString(), type.IsNumeric()});
  }
  handler.begin(columns);
  if (handler.cell_format() == CellFormat::kArrow) return deliver_arrow(table, handler);

  std::vector<Row> rows;
  for (const std::vector<Value>& values : table.rows) {
    Row& row = rows.emplace_back(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const duckdb::Value value = to_duckdb(values[i], table.columns[i].type);
      if (value.IsNull()) continue;
      const bool as_json = handler.cell_format() == CellFormat::kJson;
      row[i] = as_json ? json_scalar(value.ToString(), value.type()) : value.ToString();
    }
  }
  if (!rows.empty()) handler.rows(std::move(rows));
}

void deliver(duckdb::ClientContext& context, duckdb::QueryResult& result, ResultHandler& handler) {
  if (result.statement_type == duckdb::StatementType::EXPLAIN_STATEMENT) return deliver_plan(result, handler);
  if (result.properties.return_type != duckdb::StatementReturnType::QUERY_RESULT) {
    while (fetch_chunk(result)) continue;
    return;
  }
  std::vector<ResultColumn> columns;
  for (size_t i = 0; i < result.names.size(); ++i) {
    columns.push_back({result.names[i], result.types[i].ToString(), result.types[i].IsNumeric()});
  }
  if (handler.cell_format() == CellFormat::kArrow) {
    handler.begin(columns);
    return deliver_arrow(context, result, handler);
  }
  // A query that fails at once then prints no header.
  auto chunk = fetch_chunk(result);
  handler.begin(columns);
  for (; chunk; chunk = fetch_chunk(result)) {
    std::vector<Row> rows(chunk->size(), Row(columns.size()));
    for (size_t i = 0; i < columns.size(); ++i)
      fill_column(context, chunk->data[i], handler.cell_format(), i, rows);
    handler.rows(std::move(rows));
  }
}

}  // namespace bergy::sql
