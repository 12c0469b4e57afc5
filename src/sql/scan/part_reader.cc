#include "sql/scan/part_reader.h"

#include <duckdb/planner/expression/bound_conjunction_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>

#include <algorithm>

#include "bergy/arrow/streams.h"
#include "sql/scan/arrow_vectors.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

class LibraryReader : public PartReader {
 public:
  LibraryReader(duckdb::ClientContext& client, const ScanRequest& request, const ScanTask& task,
                FileRange range)
      : filter_(client) {
    Schema schema;
    for (const Field& column : request.columns) {
      const auto index =
          static_cast<int>(std::ranges::find(schema.fields, column.id, &Field::id) - schema.fields.begin());
      columns_.push_back(column.id == kNoFieldId ? -1 : index);
      if (columns_.back() == std::ssize(schema.fields)) schema.fields.push_back(column);
    }
    if (request.filters != nullptr) {
      for (const auto& [column, filter] : request.filters->filters) {
        filter_.add(column, to_duckdb(request.columns[column].type), *filter);
      }
    }
    chunks_ = std::make_unique<ChunkReader>(
        data::to_canonical(read_rows(request.context, task, schema, request.pruning_filter, range)).batches,
        schema.fields);
  }

  bool next(duckdb::DataChunk& chunk) override {
    if (!chunks_->next(columns_, chunk)) return false;
    filter_.apply(chunk);
    return true;
  }

 private:
  std::vector<int> columns_;
  ChunkFilter filter_;
  std::unique_ptr<ChunkReader> chunks_;
};

}  // namespace

std::unique_ptr<PartReader> read_with_library(duckdb::ClientContext& client, const ScanRequest& request,
                                              const ScanTask& task, FileRange range) {
  return std::make_unique<LibraryReader>(client, request, task, range);
}

void ChunkFilter::add(duckdb::idx_t column, const duckdb::LogicalType& type,
                      const duckdb::TableFilter& filter) {
  if (filter.filter_type == duckdb::TableFilterType::OPTIONAL_FILTER) return;  // The query applies it again.
  if (filter.filter_type == duckdb::TableFilterType::CONJUNCTION_AND) {
    for (const auto& part : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters)
      add(column, type, *part);
    return;
  }
  auto test = filter.ToExpression(duckdb::BoundReferenceExpression(type, column));
  if (condition_) {
    test = duckdb::make_uniq<duckdb::BoundConjunctionExpression>(duckdb::ExpressionType::CONJUNCTION_AND,
                                                                 std::move(condition_), std::move(test));
  }
  condition_ = std::move(test);
}

void ChunkFilter::apply(duckdb::DataChunk& chunk) {
  if (!condition_ || chunk.size() == 0) return;
  if (executor_.expressions.empty()) executor_.AddExpression(*condition_);
  const duckdb::idx_t count = executor_.SelectExpression(chunk, selection_);
  if (count < chunk.size()) chunk.Slice(selection_, count);
}

}  // namespace bergy::sql
