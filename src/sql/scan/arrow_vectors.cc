#include "sql/scan/arrow_vectors.h"

#include <arrow/array.h>
#include <duckdb/common/types/geometry.hpp>
#include <duckdb/common/types/uuid.hpp>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "bergy/arrow/io.h"
#include "bergy/error.h"
#include "sql/variants/decode.h"

namespace bergy::sql {
namespace {

using duckdb::FlatVector;
using duckdb::idx_t;
using duckdb::ValidityMask;
using duckdb::Vector;

// Lets a vector's strings point into an Arrow array.
struct ArrayOwner : duckdb::VectorBuffer {
  explicit ArrayOwner(std::shared_ptr<arrow::ArrayData> data)
      : VectorBuffer(duckdb::VectorBufferType::OPAQUE_BUFFER), data(std::move(data)) {}

  std::shared_ptr<arrow::ArrayData> data;
};

duckdb::string_t view_of(std::string_view bytes) {
  return {bytes.data(), static_cast<uint32_t>(bytes.size())};
}

template <typename Stored, typename ValueAt>
void fill(Vector& out, int64_t count, const ValueAt& value_at) {
  auto* values = FlatVector::GetData<Stored>(out);
  const ValidityMask& valid = FlatVector::Validity(out);
  for (int64_t row = 0; row < count; ++row) {
    if (valid.RowIsValid(row)) values[row] = value_at(row);
  }
}

void copy_decimals(const arrow::Decimal128Array& array, Vector& out) {
  const auto copy_as = [&]<typename Stored>(Stored /*tag*/) {
    // The low bytes come first in both.
    fill<Stored>(out, array.length(), [&](int64_t row) { return duckdb::Load<Stored>(array.GetValue(row)); });
  };
  switch (out.GetType().InternalType()) {
    case duckdb::PhysicalType::INT16: copy_as(int16_t{}); break;
    case duckdb::PhysicalType::INT32: copy_as(int32_t{}); break;
    case duckdb::PhysicalType::INT64: copy_as(int64_t{}); break;
    default: copy_as(duckdb::hugeint_t(0));
  }
}

template <typename BytesArray>
void refer_to_bytes(const BytesArray& array, Vector& out) {
  duckdb::StringVector::AddBuffer(out, duckdb::make_buffer<ArrayOwner>(array.data()));
  fill<duckdb::string_t>(out, array.length(), [&](int64_t row) { return view_of(array.GetView(row)); });
}

void require_utf8(const arrow::BinaryArray& array, const Field& field) {
  if (array.total_values_length() == 0) return;
  const auto* start = reinterpret_cast<const char*>(array.raw_data()) + array.value_offset(0);
  if (is_valid_utf8({start, static_cast<size_t>(array.total_values_length())})) return;
  throw CorruptFileError("the column '" + field.name + "' holds a string that is not valid UTF-8");
}

void copy_geometries(const arrow::BinaryArray& array, Vector& out) {
  fill<duckdb::string_t>(out, array.length(), [&](int64_t row) {
    duckdb::string_t little_endian;
    duckdb::Geometry::FromBinary(view_of(array.GetView(row)), little_endian, out, true);
    return little_endian;
  });
}

void copy_variants(const arrow::StructArray& array, Vector& out) {
  const auto& metadata = static_cast<const arrow::BinaryArray&>(*array.field(0));
  const auto& values = static_cast<const arrow::BinaryArray&>(*array.field(1));
  for (int64_t row = 0; row < array.length(); ++row) {
    if (FlatVector::IsNull(out, row)) {
      FlatVector::SetNull(out, row, true);  // Its parts too.
    } else {
      decode_variant(metadata.GetView(row), values.GetView(row), out, row);
    }
  }
}

void copy_array(const arrow::Array& array, const Field& field, const ValidityMask& parent, Vector& out);

void copy_members(const arrow::StructArray& array, const Type& type, Vector& out) {
  auto& members = duckdb::StructVector::GetEntries(out);
  for (size_t i = 0; i < members.size(); ++i) {
    copy_array(*array.field(static_cast<int>(i)), type.fields()[i], FlatVector::Validity(out), *members[i]);
  }
}

void copy_items(const arrow::ListArray& array, const Type& type, Vector& out) {
  const int32_t first = array.value_offset(0);
  const int64_t count = array.value_offset(array.length()) - first;
  auto* entries = FlatVector::GetData<duckdb::list_entry_t>(out);
  for (int64_t row = 0; row < array.length(); ++row) {
    entries[row] = {static_cast<idx_t>(array.value_offset(row) - first),
                    static_cast<idx_t>(array.value_length(row))};
  }
  duckdb::ListVector::Reserve(out, count);
  duckdb::ListVector::SetListSize(out, count);
  const Field item =
      type.kind() == TypeKind::kMap ? Field{.type = types::struct_of(type.fields())} : type.fields()[0];
  copy_array(*array.values()->Slice(first, count), item, ValidityMask(), duckdb::ListVector::GetEntry(out));
}

void copy_validity(const arrow::Array& array, const ValidityMask& parent, ValidityMask& valid) {
  const bool all_null = array.type_id() == arrow::Type::NA;
  if (!all_null && array.null_count() == 0 && parent.AllValid()) return;
  for (int64_t row = 0; row < array.length(); ++row) {
    if (all_null || array.IsNull(row) || !parent.RowIsValid(row)) valid.SetInvalid(row);
  }
}

void copy_array(const arrow::Array& array, const Field& field, const ValidityMask& parent, Vector& out) {
  const int64_t count = array.length();
  if (count == 0) return;
  copy_validity(array, parent, FlatVector::Validity(out));
  switch (field.type.kind()) {
    case TypeKind::kUnknown: break;
    case TypeKind::kBoolean:
      fill<bool>(out, count,
                 [&](int64_t row) { return static_cast<const arrow::BooleanArray&>(array).Value(row); });
      break;
    case TypeKind::kDecimal: copy_decimals(static_cast<const arrow::Decimal128Array&>(array), out); break;
    case TypeKind::kString:
      require_utf8(static_cast<const arrow::BinaryArray&>(array), field);
      [[fallthrough]];
    case TypeKind::kBinary: refer_to_bytes(static_cast<const arrow::BinaryArray&>(array), out); break;
    case TypeKind::kFixed: refer_to_bytes(static_cast<const arrow::FixedSizeBinaryArray&>(array), out); break;
    case TypeKind::kUuid:
      fill<duckdb::hugeint_t>(out, count, [&](int64_t row) {
        return duckdb::BaseUUID::FromBlob(
            static_cast<const arrow::FixedSizeBinaryArray&>(array).GetValue(row));
      });
      break;
    case TypeKind::kGeometry:
    case TypeKind::kGeography: copy_geometries(static_cast<const arrow::BinaryArray&>(array), out); break;
    case TypeKind::kVariant: copy_variants(static_cast<const arrow::StructArray&>(array), out); break;
    case TypeKind::kStruct:
      copy_members(static_cast<const arrow::StructArray&>(array), field.type, out);
      break;
    case TypeKind::kList:
    case TypeKind::kMap: copy_items(static_cast<const arrow::ListArray&>(array), field.type, out); break;
    default: {
      const int64_t width = array.type()->byte_width();
      std::memcpy(FlatVector::GetData(out), array.data()->GetValues<char>(1, array.offset() * width),
                  count * width);
    }
  }
}

}  // namespace

ChunkReader::ChunkReader(std::shared_ptr<arrow::RecordBatchReader> batches, std::vector<Field> fields)
    : batches_(std::move(batches)), fields_(std::move(fields)) {}

bool ChunkReader::next(const std::vector<int>& columns, duckdb::DataChunk& chunk) {
  while (batch_ == nullptr || offset_ == batch_->num_rows()) {
    batch_ = batches_ == nullptr ? nullptr : data::next_batch(*batches_);
    offset_ = 0;
    if (batch_ == nullptr) {
      batches_.reset();
      return false;
    }
  }
  const int64_t count = std::min<int64_t>(batch_->num_rows() - offset_, STANDARD_VECTOR_SIZE);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] < 0) continue;
    copy_array(*batch_->column(columns[i])->Slice(offset_, count), fields_[columns[i]], ValidityMask(),
               chunk.data[i]);
  }
  chunk.SetCardinality(count);
  offset_ += count;
  return true;
}

}  // namespace bergy::sql
