// Reads the arguments of many runs of a statement, one run at a time.
#pragma once

#include <memory>

#include "bergy/arrow/types.h"
#include "sql/session/session.h"

namespace bergy::sql {

/// The input through which an INSERT reads ArgumentColumns.
inline constexpr const char* kArgumentInput = "__bergy_arguments";

class ArgumentReader {
 public:
  /// The rows must outlive it.
  explicit ArgumentReader(const ArgumentRows& rows);

  bool at_end();
  /// Only after `at_end` has said no.
  ArgumentList next();

 private:
  const std::vector<ArgumentList>* listed_;
  const ArgumentColumns* columns_;
  std::shared_ptr<arrow::RecordBatchReader> batches_;
  data::BatchPtr batch_;
  /// In the list, or in the batch.
  int64_t position_ = 0;
};

}  // namespace bergy::sql
