#include "sql/scan/arrow_vectors.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/util/bitmap_ops.h>
#include <duckdb/common/types/geometry.hpp>
#include <duckdb/common/types/uuid.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "base/vectorized.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "sql/variants/decode.h"

namespace bergy::sql {
namespace {

using duckdb::ConstantVector;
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

template <typename Number>
void copy_decimals_of(const arrow::Array& array, Vector& out) {
  const auto copy_as = [&]<typename Stored>(Stored /*tag*/) {
    const auto* bytes = array.data()->GetValues<uint8_t>(1, array.offset() * sizeof(Number));
    auto* values = FlatVector::GetData<Stored>(out);
    for (int64_t row = 0, count = array.length(); row < count; ++row)
      values[row] = static_cast<Stored>(load_unaligned<Number>(bytes + (row * sizeof(Number))));
  };
  switch (out.GetType().InternalType()) {
    case duckdb::PhysicalType::INT16: copy_as(int16_t{}); break;
    case duckdb::PhysicalType::INT32: copy_as(int32_t{}); break;
    default: copy_as(int64_t{});
  }
}

/// Whether DuckDB keeps the array's values just as Arrow does.
bool has_same_layout(const arrow::Array& array, const Vector& out) {
  const arrow::Type::type type = array.type_id();
  return (arrow::is_primitive(type) || arrow::is_decimal(type)) &&
         std::cmp_equal(array.type()->byte_width(), duckdb::GetTypeIdSize(out.GetType().InternalType()));
}

const uint8_t* first_value(const arrow::Array& array) {
  return array.data()->GetValues<uint8_t>(1, array.offset() * array.type()->byte_width());
}

void copy_numbers(const arrow::Array& array, Vector& out) {
  if (has_same_layout(array, out)) {
    std::memcpy(FlatVector::GetData(out), first_value(array), array.length() * array.type()->byte_width());
  } else if (array.type_id() == arrow::Type::DECIMAL32) {
    copy_decimals_of<int32_t>(array, out);
  } else if (array.type_id() == arrow::Type::DECIMAL64) {
    copy_decimals_of<int64_t>(array, out);
  } else {
    copy_decimals_of<Int128>(array, out);
  }
}

/// The same as `view_of`, for bytes of which 12 can be read, and without a branch on the length. DuckDB's
/// string is its length, 4 bytes, and then either 8 more or a pointer. Bytes beyond the length are 0.
duckdb::string_t view_of_padded(const uint8_t* bytes, uint32_t size) {
  static constexpr auto kKept = [] {
    std::array<std::array<uint64_t, 2>, 14> masks{};
    for (size_t length = 0; length < masks.size(); ++length) {
      for (size_t byte = 0; byte < length; ++byte) {
        if (byte < 4 || length <= duckdb::string_t::INLINE_LENGTH)
          masks[length][(4 + byte) / 8] |= uint64_t{255} << ((4 + byte) % 8 * 8);
      }
    }
    return masks;
  }();
  const std::array<uint64_t, 2>& kept = kKept[std::min<size_t>(size, kKept.size() - 1)];
  const uint64_t pointer =
      reinterpret_cast<uintptr_t>(bytes) * uint64_t{size > duckdb::string_t::INLINE_LENGTH};
  return std::bit_cast<duckdb::string_t>(
      std::array{size | ((uint64_t{load_unaligned<uint32_t>(bytes)} << 32) & kept[0]),
                 pointer | (load_unaligned<uint64_t>(bytes + 4) & kept[1])});
}

void refer_to_strings(const arrow::BinaryArray& array, Vector& out) {
  duckdb::StringVector::AddBuffer(out, duckdb::make_buffer<ArrayOwner>(array.data()));
  auto* values = FlatVector::GetData<duckdb::string_t>(out);
  const int32_t* starts = array.raw_value_offsets();
  const uint8_t* bytes = array.raw_data();
  const int64_t count = array.length();
  const int64_t last_padded = int64_t{starts[count]} - int64_t{duckdb::string_t::INLINE_LENGTH};
  int64_t row = 0;
  for (; row < count && starts[row] <= last_padded; ++row)
    values[row] = view_of_padded(bytes + starts[row], starts[row + 1] - starts[row]);
  for (; row < count; ++row) values[row] = view_of(array.GetView(row));
}

void refer_to_bytes(const arrow::FixedSizeBinaryArray& array, Vector& out) {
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
  const int64_t count = array.length();
  valid.EnsureWritable();
  if (all_null) return valid.SetAllInvalid(count);
  // Both keep a bit for each row, in the same order.
  if (array.null_count() > 0)
    arrow::internal::CopyBitmap(array.null_bitmap_data(), array.offset(), count,
                                reinterpret_cast<uint8_t*>(valid.GetData()), 0);
  for (idx_t word = 0; !parent.AllValid() && word < ValidityMask::EntryCount(count); ++word)
    valid.GetData()[word] &= parent.GetData()[word];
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
    case TypeKind::kString:
      require_utf8(static_cast<const arrow::BinaryArray&>(array), field);
      [[fallthrough]];
    case TypeKind::kBinary: refer_to_strings(static_cast<const arrow::BinaryArray&>(array), out); break;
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
    default: copy_numbers(array, out);
  }
}

}  // namespace

ChunkReader::ChunkReader(data::CompactBatches batches, std::vector<Field> fields)
    : batches_(std::move(batches)), fields_(std::move(fields)), dictionaries_(fields_.size()) {}

ChunkReader::ChunkReader(std::shared_ptr<arrow::RecordBatchReader> canonical_batches,
                         std::vector<Field> fields)
    : ChunkReader(
          [batches = std::move(canonical_batches)] {
            const data::BatchPtr batch = data::next_batch(*batches);
            return batch ? std::optional(data::CompactBatch{batch->num_rows(), batch->columns()})
                         : std::nullopt;
          },
          std::move(fields)) {}

bool ChunkReader::next(const std::vector<int>& columns, duckdb::DataChunk& chunk) {
  while (offset_ == batch_.length) {
    batch_ = {};
    offset_ = 0;
    std::optional<data::CompactBatch> batch = batches_ ? batches_() : std::nullopt;
    if (!batch) {
      batches_ = nullptr;
      return false;
    }
    batch_ = std::move(*batch);
  }
  const int64_t count = std::min<int64_t>(batch_.length - offset_, STANDARD_VECTOR_SIZE);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i] >= 0) convert(columns[i], count, chunk.data[i]);
  }
  chunk.SetCardinality(count);
  offset_ += count;
  return true;
}

void ChunkReader::convert(size_t column, int64_t count, Vector& out) {
  const arrow::Array& whole = *batch_.columns[column];
  if (whole.type_id() == arrow::Type::NA) {
    out.SetVectorType(duckdb::VectorType::CONSTANT_VECTOR);
    return ConstantVector::SetNull(out, true);
  }
  if (whole.type_id() == arrow::Type::RUN_END_ENCODED) {
    Vector value(out.GetType(), 1);
    copy_array(*static_cast<const arrow::RunEndEncodedArray&>(whole).values(), fields_[column],
               ValidityMask(), value);
    ConstantVector::Reference(out, value, 0, 1);
    return;
  }
  const data::ArrayPtr array = whole.Slice(offset_, count);
  if (array->type_id() == arrow::Type::DICTIONARY) return convert_dictionary(column, *array, out);
  if (!has_same_layout(*array, out) ||
      reinterpret_cast<uintptr_t>(first_value(*array)) % std::min(array->type()->byte_width(), 8) != 0)
    return copy_array(*array, fields_[column], ValidityMask(), out);
  copy_validity(*array, ValidityMask(), FlatVector::Validity(out));
  // DuckDB does not write to what a scan gives it.
  FlatVector::SetData(out, const_cast<uint8_t*>(first_value(*array)));
}

void ChunkReader::convert_dictionary(size_t column, const arrow::Array& indices, Vector& out) {
  const std::shared_ptr<arrow::ArrayData>& source = indices.data()->dictionary;
  const auto* entries = indices.data()->GetValues<duckdb::sel_t>(1);
  const int64_t count = indices.length();
  Dictionary& dictionary = dictionaries_[column];
  const bool has_nulls = indices.null_count() > 0;
  if (dictionary.source != source || (has_nulls && !dictionary.has_null)) {
    // A few rows do not repay the conversion of a large dictionary.
    constexpr int64_t kMostEntriesForARow = 16;
    if (source->length > batch_.length * kMostEntriesForARow) {
      const data::ArrayPtr values = data::unwrap(arrow::compute::Take(
          *arrow::MakeArray(source), *static_cast<const arrow::DictionaryArray&>(indices).indices()));
      return copy_array(*values, fields_[column], ValidityMask(), out);
    }
    dictionary = {source,
                  duckdb::DictionaryVector::CreateReusableDictionary(out.GetType(),
                                                                     source->length + (has_nulls ? 1 : 0)),
                  has_nulls};
    copy_array(*arrow::MakeArray(source), fields_[column], ValidityMask(), dictionary.entries->data);
    // The reader's last entry is an empty one that stands for NULL, and DuckDB may call a function on every
    // entry.
    if (out.GetType().id() == duckdb::LogicalTypeId::GEOMETRY && source->length > 0 &&
        arrow::BinaryArray(source).value_length(source->length - 1) == 0) {
      FlatVector::SetNull(dictionary.entries->data, source->length - 1, true);
    }
    if (has_nulls) FlatVector::SetNull(dictionary.entries->data, source->length, true);
  }
  if (!has_nulls)
    return out.Dictionary(dictionary.entries, duckdb::SelectionVector(const_cast<duckdb::sel_t*>(entries)));
  duckdb::SelectionVector with_nulls(count);
  for (int64_t row = 0; row < count; ++row)
    with_nulls.set_index(row, arrow::bit_util::GetBit(indices.null_bitmap_data(), indices.offset() + row)
                                  ? entries[row]
                                  : source->length);
  out.Dictionary(dictionary.entries, with_nulls);
}

}  // namespace bergy::sql
