#include "data/read/parquet/parquet_pruning.h"

#include <arrow/api.h>
#include <parquet/bloom_filter.h>
#include <parquet/bloom_filter_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/bytes/byte_order.h"
#include "base/shortcuts.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/read/columns/column_selection.h"
#include "data/read/old_writers.h"
#include "data/read/parquet/chunk_statistics.h"
#include "data/read/parquet/variant_columns.h"
#include "format/manifests/counts.h"

namespace bergy::data {
namespace {

using Physical = parquet::Type;

/// Floats are left out: a bloom filter tells the zeros and the NaNs apart, and we do not.
bool can_probe(const Chunk& chunk, const Type& type) {
  if (is_bytes_of(chunk, type)) return true;
  if (chunk.metadata->type() != Physical::INT32 && chunk.metadata->type() != Physical::INT64) return false;
  const bool is_integer = type.kind() == TypeKind::kInt || type.kind() == TypeKind::kLong;
  return is_decimal_of(chunk, type) || chunk.stored_type->Equals(*to_arrow_type(type)) ||
         (is_integer && arrow::is_signed_integer(chunk.stored_type->id()));
}

bool bloom_filter_has(const parquet::BloomFilter& bloom, const Chunk& chunk, const Value& value) {
  if (value.is_bytes()) return bloom.FindHash(bloom.Hash(std::string_view(value.as_bytes())));
  const int64_t number =
      value.is_decimal() ? static_cast<int64_t>(value.as_decimal().unscaled) : value.as_integer();
  return bloom.FindHash(chunk.metadata->type() == Physical::INT32 ? bloom.Hash(static_cast<int32_t>(number))
                                                                  : bloom.Hash(number));
}

/// Whether the chunk's bloom filter shows that it has none of an IN's values.
bool lacks_values(const ParquetSource& source, int row_group, int leaf, const Chunk& chunk,
                  const Filter& test) {
  if (test.op != Op::kIn || !chunk.metadata->bloom_filter_offset() || !can_probe(chunk, test.type))
    return false;
  const auto file =
      parquet::ParquetFileReader::Open(source.arrow_input, source.properties, source.footer->metadata);
  const auto bloom = file->GetBloomFilterReader().RowGroup(row_group)->GetColumnBloomFilter(leaf);
  return bloom && std::ranges::none_of(test.values, [&](const Value& value) {
           return bloom_filter_has(*bloom, chunk, value);
         });
}

ValueRange range_in_row_group(const ParquetSource& source, const FileColumn& root, int row_group,
                              const Filter& test, bool probes) {
  const FileColumn* column = column_with_statistics(root, test.field_id);
  if (column == nullptr) return {};
  const Chunk chunk(*source.footer, row_group, column->index);
  if (probes && lacks_values(source, row_group, column->index, chunk, test))
    return {.may_have_nan = false, .may_have_ordinary = false};
  return is_enabled(Shortcut::kRowGroupPruning) ? range_from_statistics(chunk, test.type) : ValueRange();
}

std::optional<Box> box_of_file(const ParquetFooter& footer, int leaf, const Type& type) {
  ShapeBounds bounds(edges_of(type));
  for (int index = 0; index < std::ssize(footer.row_groups); ++index)
    bounds.add_bounds(stored_box(Chunk(footer, index, leaf), type));
  return bounds.box();
}

bool has_in(const Filter& filter) {
  return filter.op == Op::kIn || std::ranges::any_of(filter.children, has_in);
}

}  // namespace

bool row_group_may_match(const ParquetSource& source, const FileColumn& root, int row_group,
                         const Filter& filter, std::span<const VariantPart> parts) {
  const auto passes = [&](bool probes) {
    return may_match(filter, [&](const Filter& test) {
      const VariantPart* part = find_part(parts, test.field_id);
      if (part != nullptr && is_enabled(Shortcut::kRowGroupPruning))
        return range_of_part(*source.footer, root, row_group, *part);
      return range_in_row_group(source, root, row_group, test, probes);
    });
  };
  // Bloom filters cost a read, so they get only the row groups that statistics leave.
  return source.footer->row_groups[row_group].row_count > 0 && passes(false) &&
         (!is_enabled(Shortcut::kBloomFilters) || !has_in(filter) || passes(true));
}

bool row_group_matches_whole(const ParquetSource& source, const FileColumn& root, int row_group,
                             const Filter& filter) {
  return !may_match(complement(filter), [&](const Filter& test) {
    // Writers disagree on whether a member of a struct that is NULL counts as NULL.
    const bool is_top_level = std::ranges::count(root.children, test.field_id, &FileColumn::field_id) > 0;
    return is_top_level ? range_in_row_group(source, root, row_group, test, false) : ValueRange();
  });
}

FileStats footer_stats(const ParquetFooter& footer, const FileColumn& root, const Schema& schema) {
  constexpr int kLongestBound = 16;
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
    for (int index = 0; index < std::ssize(footer.row_groups); ++index) {
      const Chunk chunk(footer, index, column->index);
      const auto& stored = chunk.metadata;
      stats.size_in_bytes = checked_sum(stats.size_in_bytes, stored->total_compressed_size(), "column sizes");
      stats.value_count = checked_sum(stats.value_count, stored->num_values(), "value counts");
      const auto statistics = stored->statistics();
      stats.null_count = stats.null_count >= 0 && statistics && statistics->HasNullCount()
                             ? checked_sum(stats.null_count, statistics->null_count(), "null counts")
                             : -1;
      has_bounds &= stored->type() != Physical::INT96;
      if (!has_bounds) continue;
      const ValueRange range = range_from_statistics(chunk, field.type);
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
    if (const auto box =
            is_geospatial(field.type) ? box_of_file(footer, column->index, field.type) : std::nullopt) {
      stats.lower_bound = lower_bytes = little_endian(box->xmin) + little_endian(box->ymin);
      stats.upper_bound = upper_bytes = little_endian(box->xmax) + little_endian(box->ymax);
    }
    all.add(stats);
  });
  return all;
}

}  // namespace bergy::data
