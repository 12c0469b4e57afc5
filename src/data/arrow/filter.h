// Evaluates a row filter on an Arrow batch, and keeps the rows that match.
#pragma once

#include <memory>

#include "bergy/arrow/types.h"
#include "bergy/spec/filter.h"

namespace bergy::data {

/// True for the rows that match, and never NULL. The batch is canonical, of a schema with the filter's
/// fields, which may have been promoted since.
std::shared_ptr<arrow::BooleanArray> filter_mask(const Filter& filter, const Schema& schema,
                                                 const arrow::RecordBatch& batch);

/// The rows where the mask, which has no NULLs, is true.
BatchPtr select_rows(const BatchPtr& batch, const std::shared_ptr<arrow::BooleanArray>& mask);

}  // namespace bergy::data
