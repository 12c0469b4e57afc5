#include "sync/postgres/rows/row_builder.h"

#include <arrow/api.h>

#include <numeric>

#include "base/json.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "sync/postgres/rows/binary_values.h"

namespace bergy::syncing::postgres {

class RowBuilder::ColumnBuilder {
 public:
  explicit ColumnBuilder(const Column& column)
      : column_(column),
        builder_(data::unwrap(arrow::MakeBuilder(data::to_arrow_type(column.type.iceberg_type())))),
        values_(column.type.is_array ? static_cast<arrow::ListBuilder&>(*builder_).value_builder()
                                     : builder_.get()) {}

  const Column& column() const { return column_; }
  std::set<UnknownLabel>& unknown_labels() { return unknown_labels_; }

  void append(const Datum& datum) {
    if (!datum.has_value()) return data::check(builder_->AppendNull());
    is_binary_ = datum.kind == Datum::Kind::kBinary;
    if (!column_.type.is_array) return append_value(datum.bytes);
    WireReader array(datum.bytes);
    int32_t count = read_array_header(array);
    data::check(static_cast<arrow::ListBuilder&>(*builder_).Append());
    for (; count > 0; --count) {
      if (const Datum element = array.sized_value(); element.has_value()) {
        append_value(element.bytes);
      } else {
        data::check(values_->AppendNull());
      }
    }
  }

  void fill_to(int64_t rows) { data::check(builder_->AppendNulls(rows - builder_->length())); }

  data::ArrayPtr finish(const PrintValues& print) {
    data::ArrayPtr values = data::unwrap(builder_->Finish());
    if (column_.type.codec != Codec::kPrinted || !is_binary_) return values;
    const auto& unprinted = static_cast<const arrow::StringArray&>(*values);
    std::vector<BinaryValue> binary;
    for (const std::optional<std::string_view> bytes : unprinted) {
      if (bytes) binary.push_back({column_.type.base, *bytes});
    }
    const std::vector<std::string> texts = print(binary);
    auto& printed = static_cast<arrow::StringBuilder&>(*builder_);
    for (int64_t row = 0, next = 0; row < unprinted.length(); ++row)
      data::check(unprinted.IsValid(row) ? printed.Append(texts.at(next++)) : printed.AppendNull());
    return data::unwrap(printed.Finish());
  }

 private:
  template <typename Builder, typename Given>
  void put(const Given& value) {
    auto& builder = static_cast<Builder&>(*values_);
    if (builder.length() == builder.capacity()) data::check(builder.Reserve(1));
    builder.UnsafeAppend(value);
  }

  void put_bytes(std::string_view bytes) {
    data::check(static_cast<arrow::BinaryBuilder&>(*values_).Append(bytes));
  }

  void put_decimal(Int128 unscaled) {
    put<arrow::Decimal128Builder>(
        arrow::Decimal128(static_cast<int64_t>(unscaled >> 64), static_cast<uint64_t>(unscaled)));
  }

  void append_value(std::string_view bytes) {
    const ColumnType& type = column_.type;
    WireReader value(bytes);
    switch (type.codec) {
      case Codec::kBoolean: return put<arrow::BooleanBuilder>(value.number<char>() != 0);
      case Codec::kInt16: return put<arrow::Int32Builder>(value.number<int16_t>());
      case Codec::kInt32: return put<arrow::Int32Builder>(value.number<int32_t>());
      case Codec::kInt64: return put<arrow::Int64Builder>(value.number<int64_t>());
      case Codec::kUnsigned32: return put<arrow::Int64Builder>(value.number<uint32_t>());
      case Codec::kFloat: return put<arrow::FloatBuilder>(value.number<float>());
      case Codec::kDouble: return put<arrow::DoubleBuilder>(value.number<double>());
      case Codec::kDecimal: return put_decimal(decimal_of(bytes, type.precision, type.scale));
      case Codec::kNumericText: return put_bytes(numeric_text(bytes));
      case Codec::kDate: return put<arrow::Date32Builder>(date_of(bytes));
      case Codec::kTime: return put<arrow::Time64Builder>(time_of(bytes));
      case Codec::kTimestamp:
      case Codec::kTimestampTz: return put<arrow::TimestampBuilder>(timestamp_of(bytes));
      case Codec::kInterval: return put_bytes(interval_text(bytes));
      case Codec::kUuid: return put<arrow::FixedSizeBinaryBuilder>(value.bytes(16));
      case Codec::kJsonb:
        if (value.number<char>() != 1) throw MalformedError("PostgreSQL sent jsonb of an unknown version");
        return put_bytes(value.rest());
      case Codec::kEnum:
        if (!std::binary_search(type.labels.begin(), type.labels.end(), bytes))
          unknown_labels_.emplace(column_.number, bytes);
        return put_bytes(bytes);
      case Codec::kText:
      case Codec::kBytes:
      case Codec::kPrinted: return put_bytes(bytes);
    }
  }

  Column column_;
  std::unique_ptr<arrow::ArrayBuilder> builder_;
  /// That builder, or the one for its elements.
  arrow::ArrayBuilder* values_;
  bool is_binary_ = false;
  std::set<UnknownLabel> unknown_labels_;
};

RowBuilder::RowBuilder(const std::vector<Column>& columns) : columns_(columns.begin(), columns.end()) {}
RowBuilder::~RowBuilder() = default;

std::optional<std::string> RowBuilder::append(std::span<const Datum> row, Operation operation) {
  constexpr int64_t kBytesPerValue = 8;
  std::optional<std::string> cause;
  size_t index = 0;
  try {
    for (; index < columns_.size(); ++index) {
      const Datum& datum = row[index];
      columns_[index].append(datum);
      if (datum.kind == Datum::Kind::kUnchanged) gaps_.push_back(columns_[index].column().number);
      bytes_ += kBytesPerValue + std::ssize(datum.bytes);
    }
  } catch (const MisfitError& misfit) {
    cause = formatted("in the column '{}', {}", columns_[index].column().name, misfit.what());
    misfits_.push_back(static_cast<int32_t>(operations_.size()));
    for (ColumnBuilder& column : columns_) column.fill_to(std::ssize(operations_) + 1);
  }
  operations_ += static_cast<char>(operation);
  gap_offsets_.push_back(static_cast<int32_t>(gaps_.size()));
  return cause;
}

std::set<UnknownLabel> RowBuilder::take_unknown_labels() {
  std::set<UnknownLabel> labels;
  for (ColumnBuilder& column : columns_) {
    labels.merge(column.unknown_labels());
  }
  return labels;
}

RowChunk RowBuilder::finish(const PrintValues& print) {
  const auto row_count = static_cast<int32_t>(operations_.size());
  const bool has_gaps = !gaps_.empty();
  std::vector<int> numbers;
  arrow::ArrayVector arrays;
  for (ColumnBuilder& column : columns_) {
    numbers.push_back(column.column().number);
    arrays.push_back(column.finish(print));
  }
  std::vector<int32_t> offsets(row_count + 1);
  std::iota(offsets.begin(), offsets.end(), 0);
  arrays.push_back(
      std::make_shared<arrow::StringArray>(row_count, arrow::Buffer::FromVector(std::move(offsets)),
                                           arrow::Buffer::FromString(std::exchange(operations_, {}))));
  const auto gaps = std::make_shared<arrow::Int32Array>(std::ssize(gaps_), arrow::Buffer::FromVector(gaps_));
  arrays.push_back(std::make_shared<arrow::ListArray>(arrow::list(arrow::int32()), row_count,
                                                      arrow::Buffer::FromVector(gap_offsets_), gaps));
  arrow::FieldVector fields;
  for (const data::ArrayPtr& array : arrays)
    fields.push_back(arrow::field(std::to_string(fields.size()), array->type()));
  data::BatchPtr rows =
      arrow::RecordBatch::Make(arrow::schema(std::move(fields)), row_count, std::move(arrays));

  if (!misfits_.empty()) {
    std::vector<int32_t> kept;
    for (int32_t row = 0; row < row_count; ++row) {
      if (!std::ranges::binary_search(misfits_, row)) kept.push_back(row);
    }
    rows = data::take(*rows, kept);
  }
  gaps_.clear();
  gap_offsets_.resize(1);
  misfits_.clear();
  bytes_ = 0;
  return {std::move(numbers), std::move(rows), has_gaps};
}

std::string record_text(const std::vector<Column>& columns, std::span<const Datum> row,
                        const PrintValues& print) {
  std::vector<BinaryValue> binary;
  for (size_t index = 0; index < columns.size(); ++index) {
    if (row[index].kind == Datum::Kind::kBinary)
      binary.push_back({columns[index].type.base, row[index].bytes});
  }
  const std::vector<std::string> texts = print(binary);
  JsonWriter record;
  record.begin_object();
  for (size_t index = 0, next = 0; index < columns.size(); ++index) {
    const std::string& name = columns[index].name;
    switch (row[index].kind) {
      case Datum::Kind::kNull: record.key(name).raw("null"); break;
      case Datum::Kind::kText: record.key(name).string(row[index].bytes); break;
      case Datum::Kind::kBinary: record.key(name).string(texts.at(next++)); break;
      case Datum::Kind::kUnchanged: break;
    }
  }
  return record.end_object().finish();
}

}  // namespace bergy::syncing::postgres
