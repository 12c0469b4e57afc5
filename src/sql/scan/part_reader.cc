#include "sql/scan/part_reader.h"

#include <duckdb/planner/expression/bound_columnref_expression.hpp>
#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/selectivity_optional_filter.hpp>
#include <duckdb/storage/table/column_segment.hpp>

#include "base/shortcuts.h"
#include "sql/scan/filter_pushdown.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

/// Such a filter switches itself off when it drops too few rows.
bool is_bloom_filter_of_a_join(const duckdb::TableFilter& filter) {
  const auto* optional = dynamic_cast<const duckdb::SelectivityOptionalFilter*>(&filter);
  return optional != nullptr && optional->child_filter->filter_type == duckdb::TableFilterType::BLOOM_FILTER;
}

}  // namespace

ScanRequest::ScanRequest(duckdb::ClientContext& client, std::shared_ptr<const ScanContext> scan_context,
                         std::vector<Field> chunk_columns, const duckdb::vector<duckdb::idx_t>& outputs,
                         const duckdb::TableFilterSet* filters)
    : context(std::move(scan_context)), columns(std::move(chunk_columns)) {
  std::vector<bool> is_needed(columns.size(), outputs.empty());
  for (const duckdb::idx_t column : outputs) is_needed[column] = true;

  const ColumnTerms terms(client, 0, columns);
  const duckdb::TableFilterSet none;
  for (const auto& [column, filter] : (filters != nullptr ? *filters : none).filters) {
    const duckdb::LogicalType type = to_duckdb(columns[column].type);
    for (const duckdb::TableFilter* part : parts_of(*filter)) {
      // The query applies an optional filter again.
      if (part->filter_type == duckdb::TableFilterType::OPTIONAL_FILTER) {
        if (is_needed[column] && is_bloom_filter_of_a_join(*part) && is_enabled(Shortcut::kRunTimePruning))
          join_filters.emplace_back(column, part);
        continue;
      }
      const Pushdown pushed =
          push_down(terms, *part->ToExpression(duckdb::BoundColumnRefExpression(type, {0, column})));
      if (pushed.exact && is_enabled(Shortcut::kReaderFilters)) {
        library_filter = Filter::all_of({library_filter, pushed.filter});
        continue;
      }
      is_needed[column] = true;
      auto test = part->ToExpression(duckdb::BoundReferenceExpression(type, column));
      condition = !condition
                      ? std::move(test)
                      : duckdb::make_uniq<duckdb::BoundConjunctionExpression>(
                            duckdb::ExpressionType::CONJUNCTION_AND, std::move(condition), std::move(test));
    }
  }

  std::unordered_map<int32_t, int> place_by_id;
  for (const Field& column : columns) {
    if (column.id == kNoFieldId || !is_needed[places.size()]) {
      places.push_back(-1);
      continue;
    }
    const auto [place, is_new] = place_by_id.try_emplace(column.id, decoded.fields.size());
    if (is_new) decoded.fields.push_back(column);
    places.push_back(place->second);
  }
}

PartReader::PartReader(duckdb::ClientContext& client, const ScanRequest& request, const ScanTask& task,
                       FileRange range, const Filter& filter)
    : request_(request),
      chunks_(
          data::read_compact(request.context, task, request.decoded, filter, range, request.variant_parts),
          request.decoded.fields),
      executor_(client) {
  if (request.condition) executor_.AddExpression(*request.condition);
  for (const auto& [column, join_filter] : request.join_filters)
    join_states_.push_back(duckdb::TableFilterState::Initialize(client, *join_filter));
}

bool PartReader::next(duckdb::DataChunk& chunk) {
  if (!chunks_.next(request_.places, chunk)) return false;
  apply_join_filters(chunk);
  if (!request_.condition || chunk.size() == 0) return true;
  duckdb::SelectionVector passing(chunk.size());
  const duckdb::idx_t count = executor_.SelectExpression(chunk, passing);
  if (count < chunk.size()) chunk.Slice(passing, count);
  return true;
}

void PartReader::apply_join_filters(duckdb::DataChunk& chunk) {
  duckdb::SelectionVector passing;
  duckdb::idx_t count = chunk.size();
  for (size_t i = 0; i < join_states_.size() && count > 0; ++i) {
    const auto& [column, filter] = request_.join_filters[i];
    duckdb::UnifiedVectorFormat values;
    chunk.data[column].ToUnifiedFormat(chunk.size(), values);
    duckdb::ColumnSegment::FilterSelection(passing, chunk.data[column], values, *filter, *join_states_[i],
                                           chunk.size(), count);
  }
  if (count < chunk.size()) chunk.Slice(passing, count);
}

}  // namespace bergy::sql
