#pragma once

#include <memory>

#include "data/arrow_types.h"
#include "format/filter.h"

namespace bergy::data {

/// True for the rows that match, and never NULL. The batch is canonical, of a schema with the filter's
/// fields, which may have been promoted since.
std::shared_ptr<arrow::BooleanArray> filter_mask(const format::Filter& filter, const Schema& schema,
                                                 const arrow::RecordBatch& batch);

/// The rows where the mask, which has no NULLs, is true.
BatchPtr select_rows(const BatchPtr& batch, const std::shared_ptr<arrow::BooleanArray>& mask);

}  // namespace bergy::data
