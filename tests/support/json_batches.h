#pragma once

#include <arrow/api.h>
#include <arrow/json/from_string.h>

#include <string>

#include "bergy/arrow/status.h"
#include "bergy/arrow/types.h"

namespace bergy::test {

inline data::ArrayPtr json_array(const std::shared_ptr<arrow::DataType>& type, const std::string& json) {
  return data::unwrap(arrow::json::ArrayFromJSONString(type, json));
}

/// `rows` is such as `[1, "a"], [2, null]`.
inline data::BatchPtr json_batch(const arrow::FieldVector& fields, const std::string& rows) {
  return data::unwrap(
      arrow::RecordBatch::FromStructArray(json_array(arrow::struct_(fields), "[" + rows + "]")));
}

inline data::BatchPtr json_batch(const Schema& schema, const std::string& rows) {
  return json_batch(data::to_arrow_schema(schema)->fields(), rows);
}

}  // namespace bergy::test
