// Evaluates a row filter on Arrow arrays, and keeps the rows that match.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/spec/filter.h"
#include "data/arrow/row_mask.h"

namespace bergy::data {

/// Tests one batch after another. It tests each entry of a dictionary once. One thread at a time.
class RowFilter {
 public:
  /// The values of a field, canonical or compact, whose type may have been promoted since the filter was
  /// bound.
  using Columns = std::function<ArrayPtr(int32_t field_id)>;

  /// `filter` must outlive it.
  explicit RowFilter(const Filter& filter);

  /// It asks for no column that cannot change the answer.
  RowMask matches(int64_t length, const Columns& columns);

 private:
  RowMask test(const arrow::Array& column);
  RowMask test_dictionary(const arrow::ArrayData& column);

  const Filter* filter_;
  std::vector<RowFilter> children_;
  /// Made for the first array of each type. NULL rows get any answer.
  std::function<RowMask(const arrow::Array&)> compare_;
  arrow::Type::type compared_type_ = arrow::Type::NA;
  std::shared_ptr<arrow::ArrayData> dictionary_;
  std::vector<uint8_t> entry_passes_;
};

/// True for the rows that match, and never NULL. The batch is canonical, of a schema with the filter's
/// fields.
std::shared_ptr<arrow::BooleanArray> filter_mask(const Filter& filter, const Schema& schema,
                                                 const arrow::RecordBatch& batch);

/// The rows where the mask, which has no NULLs, is true.
BatchPtr select_rows(const BatchPtr& batch, const std::shared_ptr<arrow::BooleanArray>& mask);

}  // namespace bergy::data
