#include "data/write/keys.h"

#include <arrow/compute/row/grouper.h>

#include <bit>
#include <cmath>

#include "base/errors.h"
#include "base/formatted.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/transforms.h"

namespace bergy::data {
namespace {

/// Bytes end in 00 00, and a 00 among them becomes 00 ff, so that a prefix comes first.
size_t encoded_size(std::string_view bytes) { return bytes.size() + std::ranges::count(bytes, '\0') + 2; }

char* encode(std::string_view bytes, char* out) {
  for (const char byte : bytes) {
    *out++ = byte;
    if (byte == 0) *out++ = '\xff';
  }
  return std::fill_n(out, 2, '\0');
}

template <typename Number>
size_t encoded_size(Number /*number*/) {
  return sizeof(Number);
}

/// Big-endian, with the sign bit flipped.
template <typename Number>
char* encode(Number number, char* out) {
  if constexpr (std::is_floating_point_v<Number>) {
    using Bits = std::conditional_t<sizeof(Number) == 4, int32_t, int64_t>;
    constexpr Bits kHighest = std::numeric_limits<Bits>::max();
    const Bits bits = std::isnan(number) ? kHighest : std::bit_cast<Bits>(number);
    return encode<Bits>(bits < 0 ? bits ^ kHighest : bits, out);
  } else {
    auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
    bytes.back() ^= '\x80';
    return std::reverse_copy(bytes.begin(), bytes.end(), out);
  }
}

/// Calls `visit(row, value)` for the rows that are not NULL.
template <typename Visitor>
void for_each_value(const arrow::Array& values, Visitor visit) {
  if (values.null_count() == values.length()) return;
  const Validity valid(values);
  visit_values(values, [&](auto get) {
    for (int64_t row = 0, rows = values.length(); row < rows; ++row) {
      if (valid(row)) visit(row, get(row));
    }
  });
}

/// Appends the column to each row's key, which so far ends at `ends[row]`.
void append_column(const KeyColumn& column, std::vector<char*>& ends) {
  const Validity valid(*column.values);
  for (int64_t row = 0; row < std::ssize(ends); ++row)
    *ends[row]++ = valid(row) == column.nulls_first ? 1 : 0;
  for_each_value(*column.values, [&](int64_t row, auto value) {
    char* begin = std::exchange(ends[row], encode(value, ends[row]));
    if (column.descending)
      std::for_each(begin, ends[row], [](char& byte) { byte = static_cast<char>(~byte); });
  });
}

/// The transform's results. Those that are whole numbers are int64, whatever their Iceberg type.
ArrayPtr transformed(const ArrayPtr& values, const Transform& transform, const Type& source) {
  if (transform.kind == TransformKind::kIdentity) return values;
  const bool hashes_bytes = transform.kind == TransformKind::kBucket && is_bytes(source);
  if (source.kind() == TypeKind::kDecimal || (is_bytes(source) && !hashes_bytes)) {
    std::vector<Value> results(values->length());
    for (int64_t row = 0; row < values->length(); ++row) {
      results[row] = apply_transform(transform, value_at(*values, row, source), source);
    }
    return array_of(results, result_type(transform, source));
  }
  arrow::Int64Builder results;
  check(results.Reserve(values->length()));
  for_each_value(*values, [&]<typename Element>(int64_t row, Element value) {
    while (results.length() < row) results.UnsafeAppendNull();
    if constexpr (std::is_same_v<Element, std::string_view>) {
      results.UnsafeAppend(bucket_of(hash_bytes(value), transform.parameter));
    } else {
      results.UnsafeAppend(apply_transform(transform, static_cast<int64_t>(value), source.kind()));
    }
  });
  check(results.AppendNulls(values->length() - results.length()));
  return unwrap(results.Finish());
}

/// Null if every result is NULL.
ArrayPtr transformed_column(const arrow::RecordBatch& batch, const Schema& schema, int32_t source_id,
                            const Transform& transform) {
  const Field* source = schema.find(source_id);
  if (source == nullptr || transform.kind == TransformKind::kVoid) return nullptr;
  if (source->type.kind() == TypeKind::kUnknown) return nullptr;
  try {
    return transformed(column_of(batch, schema, source_id), transform, source->type);
  } catch (const Error&) {
    rethrow_with_context(formatted("column '{}'", full_name(schema, source_id)));
  }
}

}  // namespace

KeyArray encode_keys(const std::vector<KeyColumn>& columns) {
  const int64_t rows = columns.front().values->length();
  std::vector<size_t> sizes(rows, columns.size());
  for (const KeyColumn& column : columns) {
    for_each_value(*column.values, [&](int64_t row, auto value) { sizes[row] += encoded_size(value); });
  }
  std::vector<int32_t> offsets(rows + 1);
  size_t total = 0;
  for (int64_t row = 0; row < rows; ++row) offsets[row + 1] = static_cast<int32_t>(total += sizes[row]);
  if (total > INT32_MAX) throw UnsupportedError("the keys of one batch take over 2 GB; use smaller batches");

  std::shared_ptr<arrow::Buffer> bytes = unwrap(arrow::AllocateBuffer(static_cast<int64_t>(total)));
  std::vector<char*> ends(rows);
  for (int64_t row = 0; row < rows; ++row) ends[row] = bytes->mutable_data_as<char>() + offsets[row];
  for (const KeyColumn& column : columns) append_column(column, ends);
  return std::make_shared<arrow::BinaryArray>(rows, arrow::Buffer::FromVector(std::move(offsets)), bytes);
}

KeyArray sort_keys(const arrow::RecordBatch& batch, const Schema& schema, const SortOrder& order) {
  std::vector<KeyColumn> columns;
  for (const SortField& field : order.fields) {
    ArrayPtr values = transformed_column(batch, schema, field.source_id, field.transform);
    if (!values) values = std::make_shared<arrow::NullArray>(batch.num_rows());
    columns.push_back({std::move(values), field.descending, field.nulls_first});
  }
  return encode_keys(columns);
}

Partitioner::Partitioner(Schema schema, PartitionSpec spec)
    : schema_(std::move(schema)), spec_(std::move(spec)) {
  for (const PartitionField& field : spec_.fields) {
    if (field.transform.kind == TransformKind::kUnknown) {
      throw UnsupportedError(formatted("cannot write: partition field '{}' has the unknown transform {}",
                                       field.name, field.transform.to_string()));
    }
    if (field.transform.kind != TransformKind::kVoid && schema_.find(field.source_id) == nullptr) {
      throw InvalidInputError(formatted(
          "cannot write: the column of partition field '{}' was dropped; drop that field too", field.name));
    }
  }
}

std::vector<uint32_t> Partitioner::assign(const arrow::RecordBatch& batch) {
  arrow::compute::ExecBatch columns({}, batch.num_rows());
  std::vector<std::pair<const Field*, ArrayPtr>> sources(spec_.fields.size());
  for (size_t index = 0; index < spec_.fields.size(); ++index) {
    const PartitionField& field = spec_.fields[index];
    if (ArrayPtr values = transformed_column(batch, schema_, field.source_id, field.transform)) {
      columns.values.emplace_back(values);
      sources[index] = {schema_.find(field.source_id), column_of(batch, schema_, field.source_id)};
    }
  }
  const auto number_of_row = [&](int64_t row) {
    std::vector<Value> values(sources.size());
    for (size_t index = 0; index < sources.size(); ++index) {
      const auto& [field, column] = sources[index];
      if (field == nullptr) continue;
      values[index] =
          apply_transform(spec_.fields[index].transform, value_at(*column, row, field->type), field->type);
    }
    return number_of(std::move(values));
  };
  std::vector<uint32_t> numbers(batch.num_rows());
  if (columns.values.empty()) {
    std::ranges::fill(numbers, number_of_row(0));
    return numbers;
  }

  // Arrow groups the rows by their bits; one row of each group then finds its partition by value.
  const auto grouper = unwrap(arrow::compute::Grouper::Make(columns.GetTypes()));
  const arrow::UInt32Array groups(unwrap(grouper->Consume(arrow::compute::ExecSpan(columns))).array());
  std::vector<std::optional<uint32_t>> group_numbers(grouper->num_groups());
  for (int64_t row = 0; row < std::ssize(numbers); ++row) {
    std::optional<uint32_t>& number = group_numbers[groups.Value(row)];
    if (!number) number = number_of_row(row);
    numbers[row] = *number;
  }
  return numbers;
}

uint32_t Partitioner::number_of(std::vector<Value> values) {
  const std::lock_guard lock(mutex_);
  const auto [entry, added] = numbers_.try_emplace({spec_.spec_id, std::move(values)}, partitions_.size());
  if (added) partitions_.push_back(&entry->first);
  return entry->second;
}

PartitionKey Partitioner::partition(uint32_t number) const {
  const std::lock_guard lock(mutex_);
  return *partitions_[number];
}

}  // namespace bergy::data
