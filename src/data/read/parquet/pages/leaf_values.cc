#include "data/read/parquet/pages/leaf_values.h"

#include <arrow/api.h>
#include <parquet/schema.h>

#include "data/read/parquet/pages/fixed_values.h"
#include "data/read/parquet/pages/string_values.h"

namespace bergy::data {
namespace {

bool is_text_layout(arrow::Type::type type) {
  return arrow::is_string(type) || type == arrow::Type::STRING_VIEW;
}

}  // namespace

bool LeafValues::can_decode(const parquet::ColumnDescriptor& column, const arrow::DataType& type) {
  using Id = arrow::Type;
  const auto is_any_of = [&](std::initializer_list<Id::type> ids) {
    return std::ranges::count(ids, type.id()) > 0;
  };
  // A schema may claim more digits than the stored numbers have room for.
  const auto is_decimal_within = [&](int digits) {
    return type.id() == Id::DECIMAL128 && column.type_precision() <= digits;
  };
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN: return type.id() == Id::BOOL;
    case parquet::Type::INT32:
      return is_any_of({Id::INT8, Id::INT16, Id::INT32, Id::UINT32, Id::DATE32, Id::TIME32}) ||
             is_decimal_within(9);
    case parquet::Type::INT64:
      return is_any_of({Id::INT64, Id::UINT64, Id::TIME64, Id::TIMESTAMP}) || is_decimal_within(18);
    case parquet::Type::FLOAT: return type.id() == Id::FLOAT;
    case parquet::Type::DOUBLE: return type.id() == Id::DOUBLE;
    case parquet::Type::BYTE_ARRAY:
      return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id());
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return column.type_length() > 0 &&
             (type.id() == Id::FIXED_SIZE_BINARY ||
              (column.type_length() <= 16 && is_decimal_within(column.type_length() <= 8 ? 18 : 38)));
    default: return false;
  }
}

std::unique_ptr<LeafValues> LeafValues::make(const parquet::ColumnDescriptor& column,
                                             const std::shared_ptr<arrow::DataType>& type) {
  if (column.physical_type() != parquet::Type::BYTE_ARRAY) return make_fixed_values(column, type);
  return make_string_values(column, is_text_layout(type->id()) ? arrow::utf8() : arrow::binary());
}

}  // namespace bergy::data
