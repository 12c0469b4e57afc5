#include "sql/binding/batch_builder.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_nested.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/record_batch.h>
#include <arrow/util/decimal.h>

#include "base/formatted.h"
#include "base/runtime/runtime_state.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/types.h"
#include "bergy/error.h"
#include "sql/types.h"
#include "sql/values/store.h"
#include "sql/variants/encode.h"

namespace bergy::sql {
namespace {

using data::check;
using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::Vector;

constexpr int64_t kBatchRows = 65'536;
constexpr int64_t kBatchBytes = 16 << 20;

/// Appends one vector, already of its field's type, to that field's builder.
class ColumnAppender {
 public:
  /// `bytes` grows by about the size of what is appended.
  ColumnAppender(Vector& vector, idx_t count, const Type& type, std::string column, int64_t& bytes)
      : vector_(vector), count_(count), type_(type), column_(std::move(column)), bytes_(bytes) {
    vector.Flatten(count);
    const duckdb::ValidityMask& validity = FlatVector::Validity(vector);
    if (validity.CheckAllValid(count)) return;
    valid_.resize(count);
    for (idx_t row = 0; row < count; ++row) valid_[row] = validity.RowIsValid(row) ? 1 : 0;
  }

  void append_to(arrow::ArrayBuilder& builder) {
    bytes_ += length() * 8;
    if (vector_.GetType().id() == duckdb::LogicalTypeId::SQLNULL) return check(builder.AppendNulls(length()));
    switch (type_.kind()) {
      case TypeKind::kBoolean: return append_values<arrow::BooleanBuilder, uint8_t>(builder);
      case TypeKind::kInt: return append_values<arrow::Int32Builder, int32_t>(builder);
      case TypeKind::kLong: return append_values<arrow::Int64Builder, int64_t>(builder);
      case TypeKind::kFloat: return append_values<arrow::FloatBuilder, float>(builder);
      case TypeKind::kDouble: return append_values<arrow::DoubleBuilder, double>(builder);
      case TypeKind::kDate: return append_times<arrow::Date32Builder, int32_t>(builder);
      case TypeKind::kTime: return append_times<arrow::Time64Builder, int64_t>(builder);
      case TypeKind::kDecimal: return append_decimals(static_cast<arrow::Decimal128Builder&>(builder));
      case TypeKind::kUuid:
      case TypeKind::kFixed: return append_fixed(static_cast<arrow::FixedSizeBinaryBuilder&>(builder));
      case TypeKind::kString:
      case TypeKind::kBinary:
      case TypeKind::kGeometry:
      case TypeKind::kGeography: return append_bytes(static_cast<arrow::BinaryBuilder&>(builder));
      case TypeKind::kVariant: return append_variants(static_cast<arrow::StructBuilder&>(builder));
      case TypeKind::kStruct: return append_structs(static_cast<arrow::StructBuilder&>(builder));
      case TypeKind::kList: return append_lists(static_cast<arrow::ListBuilder&>(builder));
      case TypeKind::kMap: return append_maps(static_cast<arrow::MapBuilder&>(builder));
      default: return append_times<arrow::TimestampBuilder, int64_t>(builder);
    }
  }

 private:
  int64_t length() const { return static_cast<int64_t>(count_); }
  bool is_valid(idx_t row) const { return valid_.empty() || valid_[row] != 0; }
  const uint8_t* valid_bytes() const { return valid_.empty() ? nullptr : valid_.data(); }
  template <typename T>
  const T* values() const {
    return reinterpret_cast<const T*>(FlatVector::GetData(vector_));
  }

  template <typename Builder, typename T>
  void append_values(arrow::ArrayBuilder& builder) const {
    check(static_cast<Builder&>(builder).AppendValues(values<T>(), length(), valid_bytes()));
  }

  template <typename Builder, typename T>
  void append_times(arrow::ArrayBuilder& builder) const {
    try {
      for (idx_t row = 0; row < count_; ++row) {
        if (is_valid(row)) require_in_range(values<T>()[row], type_.kind());
      }
    } catch (const InvalidInputError& error) {
      throw_does_not_fit(column_, type_, error.what());
    }
    append_values<Builder, T>(builder);
  }

  template <typename T>
  void append_widened(arrow::Decimal128Builder& builder) const {
    const std::vector<Int128> wide(values<T>(), values<T>() + count_);
    check(builder.AppendValues(reinterpret_cast<const uint8_t*>(wide.data()), length(), valid_bytes()));
  }

  void append_decimals(arrow::Decimal128Builder& builder) const {
    switch (vector_.GetType().InternalType()) {
      case duckdb::PhysicalType::INT16: return append_widened<int16_t>(builder);
      case duckdb::PhysicalType::INT32: return append_widened<int32_t>(builder);
      case duckdb::PhysicalType::INT64: return append_widened<int64_t>(builder);
      default: return append_values<arrow::Decimal128Builder, uint8_t>(builder);
    }
  }

  void append_fixed(arrow::FixedSizeBinaryBuilder& builder) const {
    check(builder.Reserve(length()));
    bytes_ += length() * builder.byte_width();
    for (idx_t row = 0; row < count_; ++row) {
      if (!is_valid(row)) {
        builder.UnsafeAppendNull();
      } else if (type_.kind() == TypeKind::kUuid) {
        builder.UnsafeAppend(uuid_bytes(values<duckdb::hugeint_t>()[row]).data());
      } else if (const auto& bytes = values<duckdb::string_t>()[row];
                 std::cmp_equal(bytes.GetSize(), type_.length())) {
        builder.UnsafeAppend(bytes.GetData());
      } else {
        throw_does_not_fit(column_, type_, formatted("the value has {} bytes", bytes.GetSize()));
      }
    }
  }

  void append_bytes(arrow::BinaryBuilder& builder) const {
    const auto* strings = values<duckdb::string_t>();
    int64_t size = 0;
    for (idx_t row = 0; row < count_; ++row)
      size += is_valid(row) ? static_cast<int64_t>(strings[row].GetSize()) : 0;
    check(builder.Reserve(length()));
    check(builder.ReserveData(size));
    bytes_ += size;
    for (idx_t row = 0; row < count_; ++row) {
      if (is_valid(row)) {
        builder.UnsafeAppend(strings[row].GetData(), static_cast<int32_t>(strings[row].GetSize()));
      } else {
        builder.UnsafeAppendNull();
      }
    }
  }

  void append_child(Vector& child, idx_t count, const Field& field, arrow::ArrayBuilder& builder) const {
    ColumnAppender(child, count, field.type, column_ + "." + field.name, bytes_).append_to(builder);
  }

  void append_structs(arrow::StructBuilder& builder) const {
    check(builder.AppendValues(length(), valid_bytes()));
    for (size_t i = 0; i < type_.fields().size(); ++i) {
      append_child(*duckdb::StructVector::GetEntries(vector_)[i], count_, type_.fields()[i],
                   *builder.field_builder(static_cast<int>(i)));
    }
  }

  /// Appends where each row's elements start, and gives those elements in order.
  template <typename Builder>
  std::pair<Vector, idx_t> append_offsets(Builder& builder, int64_t first) const {
    std::vector<int32_t> offsets(count_);
    const auto* entries = values<duckdb::list_entry_t>();
    idx_t total = 0;
    for (idx_t row = 0; row < count_; ++row) {
      offsets[row] = static_cast<int32_t>(first + static_cast<int64_t>(total));
      total += is_valid(row) ? entries[row].length : 0;
    }
    check(builder.AppendValues(offsets.data(), length(), valid_bytes()));
    duckdb::SelectionVector elements(total);
    for (idx_t row = 0, next = 0; row < count_; ++row) {
      for (idx_t i = 0; is_valid(row) && i < entries[row].length; ++i)
        elements.set_index(next++, entries[row].offset + i);
    }
    return {Vector(duckdb::ListVector::GetEntry(vector_), elements, total), total};
  }

  void append_lists(arrow::ListBuilder& builder) const {
    auto [elements, total] = append_offsets(builder, builder.value_builder()->length());
    if (total > 0) append_child(elements, total, type_.fields()[0], *builder.value_builder());
  }

  void append_maps(arrow::MapBuilder& builder) const {
    auto [entries, total] = append_offsets(builder, builder.key_builder()->length());
    if (total == 0) return;
    entries.Flatten(total);
    const auto& members = duckdb::StructVector::GetEntries(entries);
    append_child(*members[0], total, type_.fields()[0], *builder.key_builder());
    append_child(*members[1], total, type_.fields()[1], *builder.item_builder());
  }

  void append_variants(arrow::StructBuilder& builder) const {
    const VariantEncoder encoder(vector_, count_);
    for (idx_t row = 0; row < count_; ++row) {
      if (!is_valid(row)) {
        check(builder.AppendNull());
        continue;
      }
      EncodedVariant encoded;
      try {
        encoded = encoder.encode(row);
      } catch (const InvalidInputError& error) {
        throw_does_not_fit(column_, type_, error.what());
      }
      check(builder.Append());
      check(static_cast<arrow::BinaryBuilder*>(builder.field_builder(0))->Append(encoded.metadata));
      check(static_cast<arrow::BinaryBuilder*>(builder.field_builder(1))->Append(encoded.value));
      bytes_ += std::ssize(encoded.metadata) + std::ssize(encoded.value);
    }
  }

  Vector& vector_;
  idx_t count_;
  const Type& type_;
  std::string column_;
  int64_t& bytes_;
  /// A byte a row; empty if no row is NULL.
  std::vector<uint8_t> valid_;
};

}  // namespace

BatchBuilder::BatchBuilder(duckdb::ClientContext& context, std::vector<Field> fields)
    : context_(context), fields_(std::move(fields)), most_bytes_(bytes_for_a_batch(kBatchBytes)) {
  for (const Field& field : fields_) {
    types_.push_back(to_duckdb(field.type));
    builders_.push_back(data::unwrap(arrow::MakeBuilder(data::to_arrow_type(field.type))));
  }
}

BatchBuilder::~BatchBuilder() = default;

void BatchBuilder::append(duckdb::DataChunk& chunk) {
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    const bool needs_cast = chunk.data[i].GetType() != types_[i];
    Vector values = needs_cast ? Vector(types_[i]) : Vector(chunk.data[i]);
    if (needs_cast) store(context_, chunk.data[i], values, chunk.size(), field.type, field.name);
    ColumnAppender(values, chunk.size(), field.type, field.name, bytes_).append_to(*builders_[i]);
  }
  rows_ += static_cast<int64_t>(chunk.size());
}

bool BatchBuilder::is_full() const { return rows_ >= kBatchRows || bytes_ >= most_bytes_; }

std::shared_ptr<arrow::RecordBatch> BatchBuilder::finish() {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (size_t i = 0; i < fields_.size(); ++i) {
    columns.push_back(data::unwrap(builders_[i]->Finish()));
    fields.push_back(arrow::field(fields_[i].name, columns.back()->type()));
  }
  bytes_ = 0;
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), std::exchange(rows_, 0),
                                  std::move(columns));
}

}  // namespace bergy::sql
