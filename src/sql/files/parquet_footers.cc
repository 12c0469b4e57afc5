#include "sql/files/parquet_footers.h"

#include <parquet_reader.hpp>

#include "bergy/engine/parquet_files.h"

namespace bergy::sql {
namespace {

ParquetWriter::Column describe_leaf(const duckdb_parquet::SchemaElement& leaf) {
  using Converted = duckdb_parquet::ConvertedType;
  using Physical = duckdb_parquet::Type;
  const bool is_converted = leaf.__isset.converted_type;
  return {.holds_bytes = leaf.type == Physical::BYTE_ARRAY || leaf.type == Physical::FIXED_LEN_BYTE_ARRAY,
          .is_decimal = is_converted && leaf.converted_type == Converted::DECIMAL,
          .is_unsigned = is_converted && leaf.converted_type >= Converted::UINT_8 &&
                         leaf.converted_type <= Converted::UINT_64};
}

/// Their bounds leave NaN out, and a footer does not say whether there is one.
bool is_floating_point(const duckdb_parquet::SchemaElement& leaf) {
  return leaf.type == duckdb_parquet::Type::FLOAT || leaf.type == duckdb_parquet::Type::DOUBLE ||
         leaf.logicalType.__isset.FLOAT16;
}

}  // namespace

void drop_unsound_bounds(duckdb::ParquetReader& reader) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): DuckDB offers no other way to withhold them.
  auto& footer = const_cast<duckdb_parquet::FileMetaData&>(*reader.GetFileMetadata());
  const ParquetWriter writer(footer.created_by);
  size_t leaf = 0;
  for (const duckdb_parquet::SchemaElement& element : footer.schema) {
    if (!element.__isset.type || element.num_children > 0) continue;
    ParquetWriter::Column column = describe_leaf(element);
    for (duckdb_parquet::RowGroup& group : footer.row_groups) {
      if (leaf >= group.columns.size()) continue;
      auto& is_set = group.columns[leaf].meta_data.statistics.__isset;
      column.has_old_bounds = (is_set.min && !is_set.min_value) || (is_set.max && !is_set.max_value);
      if (writer.has_sound_bounds(column) && !is_floating_point(element)) continue;
      is_set.min = is_set.max = is_set.min_value = is_set.max_value = false;
    }
    ++leaf;
  }
}

}  // namespace bergy::sql
