#include "data/read/parquet/chunk_statistics.h"

#include <arrow/api.h>
#include <parquet/geospatial/statistics.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <utility>

#include "bergy/arrow/values.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/read/columns/column_selection.h"
#include "data/read/columns/convert.h"

namespace bergy::data {
namespace {

bool holds_bytes(const Chunk& chunk) {
  return chunk.column.physical_type() == parquet::Type::BYTE_ARRAY ||
         chunk.column.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY;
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
  if (chunk.stored_type->Equals(*to_arrow_type(type))) return from_bytes(bytes, type);
  const auto stored =
      arrow::ArrayData::Make(bound_type, 1, {nullptr, arrow::Buffer::FromString(std::move(bytes))}, 0);
  try {
    const ArrayPtr converted = convert_primitive(arrow::MakeArray(stored), type);
    return converted ? value_at(*converted, 0, type) : Value();
  } catch (const Error&) {
    return {};  // Out of the type's range, which reading the rows will report.
  }
}

}  // namespace

Chunk::Chunk(const ParquetFooter& footer, int row_group, int leaf)
    : metadata(footer.metadata->RowGroup(row_group)->ColumnChunk(leaf)),
      column(*footer.metadata->schema()->Column(leaf)),
      stored_type(footer.manifest.column_index_to_field.at(leaf)->field->type()),
      writer(footer.writer) {}

const FileColumn* column_with_statistics(const FileColumn& root, int32_t field_id) {
  const FileColumn* column = find_column(root, field_id);
  // A stored NULL in a lineage column stands for an inherited value.
  const bool is_usable = column != nullptr && column->kind == FileColumn::Kind::kPrimitive &&
                         !column->has_wide_timestamps && field_id < field_ids::kFirstReserved;
  return is_usable ? column : nullptr;
}

bool is_decimal_of(const Chunk& chunk, const Type& type) {
  return arrow::is_decimal(chunk.stored_type->id()) && type.kind() == TypeKind::kDecimal &&
         chunk.column.type_scale() == type.scale();
}

bool is_bytes_of(const Chunk& chunk, const Type& type) {
  return is_bytes(type) && (arrow::is_binary_like(chunk.stored_type->id()) ||
                            chunk.stored_type->id() == arrow::Type::FIXED_SIZE_BINARY);
}

void set_bounds(ValueRange& range, std::string lowest, std::string highest, const Chunk& chunk,
                const Type& type) {
  if (!has_sound_bounds(chunk)) return;
  Value lower = decode_bound(std::move(lowest), chunk, type);
  Value upper = decode_bound(std::move(highest), chunk, type);
  // Writers that let a NaN into one bound may have spoilt the other too.
  const auto is_usable = [](const Value& bound) { return !bound.is_null() && !is_nan(bound); };
  if (is_usable(lower) && is_usable(upper) && compare(lower, upper) <= 0) {
    range.lower = std::move(lower);
    range.upper = std::move(upper);
  }
}

std::optional<Box> stored_box(const Chunk& chunk, const Type& type) {
  const parquet::LogicalType& stored = *chunk.column.logical_type();
  const bool has_same_edges =
      type.kind() == TypeKind::kGeometry
          ? stored.is_geometry()
          : stored.is_geography() &&
                static_cast<const parquet::GeographyLogicalType&>(stored).algorithm_name() ==
                    type.algorithm();
  const auto statistics = has_same_edges ? chunk.metadata->geo_statistics() : nullptr;
  if (!statistics || !statistics->dimension_valid()[0] || !statistics->dimension_valid()[1])
    return std::nullopt;
  const auto lower = statistics->lower_bound();
  const auto upper = statistics->upper_bound();
  return Box{lower[0], lower[1], upper[0], upper[1]};
}

ValueRange range_from_statistics(const Chunk& chunk, const Type& type) {
  // Parquet counts no NaNs and leaves them out of its bounds.
  ValueRange range{.may_have_nan = is_floating_point(type)};
  if (const std::optional<Box> box = is_geospatial(type) ? stored_box(chunk, type) : std::nullopt)
    range.box = trusted_bounds(*box, edges_of(type));
  const auto statistics = chunk.metadata->statistics();
  if (!statistics) return range;
  if (statistics->HasNullCount()) {
    range.may_have_null = statistics->null_count() != 0;
    if (statistics->null_count() == chunk.metadata->num_values())
      range.may_have_ordinary = range.may_have_nan = false;
  }
  if (statistics->HasMinMax())
    set_bounds(range, statistics->EncodeMin(), statistics->EncodeMax(), chunk, type);
  return range;
}

}  // namespace bergy::data
