#include "data/read/parquet/parquet_pruning.h"

#include <arrow/api.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/shortcuts.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/read/columns/column_selection.h"
#include "data/read/columns/convert.h"
#include "data/read/old_writers.h"
#include "format/manifests/counts.h"

namespace bergy::data {
namespace {

using Physical = parquet::Type;

/// One column of one row group.
struct Chunk {
  const parquet::ColumnChunkMetaData& metadata;
  const parquet::ColumnDescriptor& column;
  /// What Arrow reads it as.
  std::shared_ptr<arrow::DataType> stored_type;
  const ParquetWriter& writer;
};

bool holds_bytes(const Chunk& chunk) {
  return chunk.metadata.type() == Physical::BYTE_ARRAY ||
         chunk.metadata.type() == Physical::FIXED_LEN_BYTE_ARRAY;
}

bool is_decimal_of(const Chunk& chunk, const Type& type) {
  return arrow::is_decimal(chunk.stored_type->id()) && type.kind() == TypeKind::kDecimal &&
         chunk.column.type_scale() == type.scale();
}

bool is_bytes_of(const Chunk& chunk, const Type& type) {
  return is_bytes(type) && (arrow::is_binary_like(chunk.stored_type->id()) ||
                            chunk.stored_type->id() == arrow::Type::FIXED_SIZE_BINARY);
}

bool has_sound_bounds(const Chunk& chunk) {
  return chunk.writer.has_sound_bounds({.holds_bytes = holds_bytes(chunk),
                                        .is_decimal = arrow::is_decimal(chunk.stored_type->id()),
                                        .is_unsigned = arrow::is_unsigned_integer(chunk.stored_type->id()),
                                        .has_old_bounds = chunk.column.column_order().get_order() !=
                                                          parquet::ColumnOrder::TYPE_DEFINED_ORDER});
}

/// NULL if the bytes are of no use as a bound.
Value decode_bound(std::string bytes, const Chunk& chunk, const Type& type) {
  if (is_bytes_of(chunk, type)) return bytes;
  if (is_decimal_of(chunk, type)) {
    if (!holds_bytes(chunk)) std::ranges::reverse(bytes);
    return from_bytes(bytes, type);
  }
  const bool is_small_integer =
      arrow::is_integer(chunk.stored_type->id()) && chunk.stored_type->bit_width() < 32;
  const auto bound_type = is_small_integer ? arrow::int32() : chunk.stored_type;
  if (holds_bytes(chunk) || std::cmp_not_equal(bytes.size(), bound_type->byte_width())) return {};
  const auto stored =
      arrow::ArrayData::Make(bound_type, 1, {nullptr, arrow::Buffer::FromString(std::move(bytes))}, 0);
  try {
    const ArrayPtr converted = convert_primitive(arrow::MakeArray(stored), type);
    return converted ? value_at(*converted, 0, type) : Value();
  } catch (const Error&) {
    return {};  // Out of the type's range, which reading the rows will report.
  }
}

ValueRange range_from_statistics(const Chunk& chunk, const Type& type) {
  // Parquet counts no NaNs and leaves them out of its bounds.
  ValueRange range{.may_have_nan = is_floating_point(type)};
  const auto statistics = chunk.metadata.statistics();
  if (!statistics) return range;
  if (statistics->HasNullCount()) {
    range.may_have_null = statistics->null_count() != 0;
    if (statistics->null_count() == chunk.metadata.num_values())
      range.may_have_ordinary = range.may_have_nan = false;
  }
  if (!statistics->HasMinMax() || !has_sound_bounds(chunk)) return range;
  Value lower = decode_bound(statistics->EncodeMin(), chunk, type);
  Value upper = decode_bound(statistics->EncodeMax(), chunk, type);
  // Writers that let a NaN into one bound may have spoilt the other too.
  const auto is_usable = [](const Value& bound) { return !bound.is_null() && !is_nan(bound); };
  if (is_usable(lower) && is_usable(upper) && compare(lower, upper) <= 0) {
    range.lower = std::move(lower);
    range.upper = std::move(upper);
  }
  return range;
}

/// Floats are left out: a bloom filter tells the zeros and the NaNs apart, and we do not.
bool can_probe(const Chunk& chunk, const Type& type) {
  if (is_bytes_of(chunk, type)) return true;
  if (chunk.metadata.type() != Physical::INT32 && chunk.metadata.type() != Physical::INT64) return false;
  const bool is_integer = type.kind() == TypeKind::kInt || type.kind() == TypeKind::kLong;
  return is_decimal_of(chunk, type) || chunk.stored_type->Equals(*to_arrow_type(type)) ||
         (is_integer && arrow::is_signed_integer(chunk.stored_type->id()));
}

bool bloom_filter_has(const parquet::BloomFilter& bloom, const Chunk& chunk, const Value& value) {
  if (value.is_bytes()) return bloom.FindHash(bloom.Hash(std::string_view(value.as_bytes())));
  const int64_t number =
      value.is_decimal() ? static_cast<int64_t>(value.as_decimal().unscaled) : value.as_integer();
  return bloom.FindHash(chunk.metadata.type() == Physical::INT32 ? bloom.Hash(static_cast<int32_t>(number))
                                                                 : bloom.Hash(number));
}

class RowGroupJudge {
 public:
  RowGroupJudge(const parquet::arrow::FileReader& reader, const ParquetWriter& writer, const FileColumn& root,
                int index)
      : reader_(reader),
        writer_(writer),
        root_(root),
        index_(index),
        row_group_(reader.parquet_reader()->metadata()->RowGroup(index)) {}

  /// Bloom filters cost a read, so they get only the row groups that statistics leave.
  bool may_match(const Filter& filter) const {
    const auto passes = [&](bool probe) {
      return bergy::may_match(filter, [&](const Filter& test) { return range(test, probe); });
    };
    return passes(false) && (!is_enabled(Shortcut::kBloomFilters) || passes(true));
  }

 private:
  ValueRange range(const Filter& test, bool probe) const {
    const FileColumn* column = find_column(root_, test.field_id);
    // A stored NULL in a lineage column stands for an inherited value.
    if (column == nullptr || column->kind != FileColumn::Kind::kPrimitive ||
        test.field_id >= field_ids::kFirstReserved)
      return {};
    const auto metadata = row_group_->ColumnChunk(column->index);
    const Chunk chunk{*metadata, *row_group_->schema()->Column(column->index),
                      reader_.manifest().column_index_to_field.at(column->index)->field->type(), writer_};
    if (metadata->type() == Physical::INT96) return {};
    if (probe && test.op == Op::kIn && metadata->bloom_filter_offset() && can_probe(chunk, test.type)) {
      const auto bloom =
          reader_.parquet_reader()->GetBloomFilterReader().RowGroup(index_)->GetColumnBloomFilter(
              column->index);
      if (bloom && std::ranges::none_of(test.values, [&](const Value& value) {
            return bloom_filter_has(*bloom, chunk, value);
          })) {
        return {.may_have_nan = false, .may_have_ordinary = false};
      }
    }
    if (!is_enabled(Shortcut::kRowGroupPruning)) return {};
    return range_from_statistics(chunk, test.type);
  }

  const parquet::arrow::FileReader& reader_;
  const ParquetWriter& writer_;
  const FileColumn& root_;
  int index_;
  std::unique_ptr<parquet::RowGroupMetaData> row_group_;
};

int64_t start_of(const parquet::RowGroupMetaData& row_group) {
  if (row_group.num_columns() == 0) return 0;
  const auto first = row_group.ColumnChunk(0);
  const bool starts_with_dictionary = first->has_dictionary_page() && first->dictionary_page_offset() > 0;
  return std::max<int64_t>(
      starts_with_dictionary ? first->dictionary_page_offset() : first->data_page_offset(), 0);
}

}  // namespace

std::vector<RowGroup> judge_row_groups(const parquet::arrow::FileReader& reader, const FileColumn& root,
                                       const Filter& filter, FileRange range) {
  const auto metadata = reader.parquet_reader()->metadata();
  const ParquetWriter writer(metadata->created_by());
  std::vector<RowGroup> row_groups;
  int64_t first_row = 0;
  for (int index = 0; index < metadata->num_row_groups(); ++index) {
    const auto stored = metadata->RowGroup(index);
    RowGroup row_group{first_row, stored->num_rows(), start_of(*stored)};
    if (row_group.row_count < 0 || __builtin_add_overflow(first_row, row_group.row_count, &first_row)) {
      throw CorruptFileError("a row group has an impossible number of rows");
    }
    row_group.may_match =
        row_group.row_count > 0 && range.contains(row_group.offset) &&
        (filter.is_always() || RowGroupJudge(reader, writer, root, index).may_match(filter));
    row_groups.push_back(row_group);
  }
  return row_groups;
}

FileStats footer_stats(const parquet::arrow::FileReader& reader, const FileColumn& root,
                       const Schema& schema) {
  constexpr int kLongestBound = 16;
  const auto footer = reader.parquet_reader()->metadata();
  const ParquetWriter writer(footer->created_by());
  FileStats all;
  for_each_field(schema.fields, [&](const Field& field) {
    const FileColumn* column = find_column(root, field.id);
    if (column == nullptr || column->kind != FileColumn::Kind::kPrimitive ||
        is_repeated(path_to_field(schema.fields, field.id)))
      return;
    ColumnStats stats{.field_id = field.id, .size_in_bytes = 0, .value_count = 0, .null_count = 0};
    Value lower;
    Value upper;
    bool has_bounds = has_order(field.type);
    for (int index = 0; index < footer->num_row_groups(); ++index) {
      const auto group = footer->RowGroup(index);
      const auto stored = group->ColumnChunk(column->index);
      stats.size_in_bytes = checked_sum(stats.size_in_bytes, stored->total_compressed_size(), "column sizes");
      stats.value_count = checked_sum(stats.value_count, stored->num_values(), "value counts");
      const auto statistics = stored->statistics();
      stats.null_count = stats.null_count >= 0 && statistics && statistics->HasNullCount()
                             ? checked_sum(stats.null_count, statistics->null_count(), "null counts")
                             : -1;
      has_bounds &= stored->type() != Physical::INT96;
      if (!has_bounds) continue;
      const ValueRange range = range_from_statistics(
          {*stored, *group->schema()->Column(column->index),
           reader.manifest().column_index_to_field.at(column->index)->field->type(), writer},
          field.type);
      if (!range.may_have_ordinary) continue;
      has_bounds = !range.lower.is_null();
      if (has_bounds && (lower.is_null() || compare_bounds(range.lower, lower) < 0)) lower = range.lower;
      if (has_bounds && (upper.is_null() || compare_bounds(range.upper, upper) > 0)) upper = range.upper;
    }
    std::string lower_bytes;
    std::string upper_bytes;
    if (has_bounds && !lower.is_null()) {
      // Parquet's older writers do not tell the zeros apart.
      if (lower.is_double() && lower.as_double() == 0) lower = -0.0;
      if (upper.is_double() && upper.as_double() == 0) upper = 0.0;
      stats.lower_bound = lower_bytes =
          to_bytes(truncate_lower_bound(lower, field.type, kLongestBound), field.type);
      upper = truncate_upper_bound(upper, field.type, kLongestBound);
      if (!upper.is_null()) stats.upper_bound = upper_bytes = to_bytes(upper, field.type);
    }
    all.add(stats);
  });
  return all;
}

}  // namespace bergy::data
