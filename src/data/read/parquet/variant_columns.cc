#include "data/read/parquet/variant_columns.h"

#include <algorithm>

#include "bergy/error.h"
#include "data/read/columns/column_selection.h"
#include "data/read/columns/shredded_values.h"
#include "data/read/parquet/chunk_statistics.h"

namespace bergy::data {
namespace {

/// The innermost group of a shredded variant on a path. Any of its columns but the metadata may be null.
struct VariantGroup {
  const FileColumn* metadata = nullptr;
  /// Null also if it has nothing but variant nulls in the row group.
  const FileColumn* value = nullptr;
  /// Null unless the whole path is shredded.
  const FileColumn* typed = nullptr;
  size_t depth = 0;
};

const FileColumn* member_named(const FileColumn* group, std::string_view name) {
  if (group == nullptr || group->kind != FileColumn::Kind::kStruct) return nullptr;
  const auto found = std::ranges::find(group->children, name, &FileColumn::name);
  return found == group->children.end() ? nullptr : &*found;
}

bool is_leaf_column(const FileColumn* column) {
  return column != nullptr && column->kind == FileColumn::Kind::kPrimitive;
}

bool has_only_nulls(const Chunk& values) {
  const ValueRange range = range_from_statistics(values, types::binary());
  return !range.may_have_ordinary ||
         range.upper == Value(variant::encode_primitive(variant::Primitive::kNull));
}

std::optional<VariantGroup> group_of(const ParquetFooter& footer, const FileColumn& root, int row_group,
                                     const VariantPart& part) {
  const FileColumn* group = find_column(root, part.column_id);
  if (group == nullptr) return std::nullopt;
  VariantGroup found{.metadata = member_named(group, "metadata")};
  if (!is_leaf_column(found.metadata)) throw CorruptFileError("a variant column has no metadata");
  for (; found.depth < part.path.size(); ++found.depth) {
    const FileColumn* inner = member_named(member_named(group, "typed_value"), part.path[found.depth]);
    if (inner == nullptr) break;
    if (inner->kind != FileColumn::Kind::kStruct)
      throw CorruptFileError("a shredded variant has a part that is not a group");
    group = inner;
  }
  if (found.depth == part.path.size()) found.typed = member_named(group, "typed_value");
  found.value = member_named(group, "value");
  if (found.value == nullptr) return found;
  if (!is_leaf_column(found.value)) throw CorruptFileError("the value of a variant is not binary");
  if (has_only_nulls(Chunk(footer, row_group, found.value->index))) found.value = nullptr;
  return found;
}

void list_leaves(const FileColumn* column, std::vector<int>& leaves) {
  if (is_leaf_column(column)) leaves.push_back(column->index);
  if (column == nullptr) return;
  for (const FileColumn& child : column->children) list_leaves(&child, leaves);
}

const parquet::arrow::SchemaField* schema_field_of(const FileColumn& column,
                                                   const parquet::arrow::SchemaManifest& manifest) {
  if (is_leaf_column(&column)) return manifest.column_index_to_field.at(column.index);
  if (column.kind == FileColumn::Kind::kMap || column.children.empty())
    throw CorruptFileError("a variant is shredded as a map or an empty group, which are not variant types");
  return manifest.GetParent(schema_field_of(column.children.front(), manifest));
}

}  // namespace

std::optional<TypedLeaf> typed_leaf(const ParquetFooter& footer, const FileColumn& root, int row_group,
                                    const VariantPart& part) {
  const std::optional<VariantGroup> group = group_of(footer, root, row_group, part);
  if (!group || group->value != nullptr || !is_leaf_column(group->typed) || group->typed->has_wide_timestamps)
    return std::nullopt;
  const auto [stored, scale] = shredded_type(*group->typed->stored_type);
  return TypedLeaf{group->typed->index, stored, variant::type_of(stored, scale)};
}

ValueRange range_of_part(const ParquetFooter& footer, const FileColumn& root, int row_group,
                         const VariantPart& part) {
  if (const std::optional<TypedLeaf> leaf = typed_leaf(footer, root, row_group, part))
    return range_of(part, leaf->stored,
                    range_from_statistics(Chunk(footer, row_group, leaf->index), leaf->type));
  const std::optional<VariantGroup> group = group_of(footer, root, row_group, part);
  const bool is_absent = group && group->value == nullptr && group->typed == nullptr;
  return is_absent ? ValueRange{.may_have_nan = false, .may_have_ordinary = false} : ValueRange();
}

void VariantColumns::add_leaves(int row_group, std::vector<int>& leaves) const {
  for (const VariantPart& part : parts_) {
    const std::optional<VariantGroup> group = group_of(footer_, root_, row_group, part);
    if (!group) continue;
    list_leaves(group->value, leaves);
    list_leaves(group->typed, leaves);
    if (group->value != nullptr || (group->typed != nullptr && !is_leaf_column(group->typed)))
      list_leaves(group->metadata, leaves);
  }
  std::ranges::sort(leaves);
  leaves.erase(std::ranges::unique(leaves).begin(), leaves.end());
}

void VariantColumns::start_row_group(int row_group, RowGroupColumns& columns) {
  columns_ = &columns;
  std::map<const FileColumn*, size_t> added;
  const auto number_of = [&](const FileColumn* column) {
    if (const auto found = added.find(column); found != added.end()) return found->second;
    std::vector<int>& leaves = leaves_[column];
    if (leaves.empty()) list_leaves(column, leaves);
    return added[column] = columns.add_inner({schema_field_of(*column, footer_.manifest), leaves});
  };
  for (const VariantPart& part : parts_) {
    const std::optional<VariantGroup> group = group_of(footer_, root_, row_group, part);
    if (!group) continue;
    Numbers& numbers = by_part_[part.id] = {.metadata = number_of(group->metadata), .depth = group->depth};
    if (group->value != nullptr) numbers.value = number_of(group->value);
    if (group->typed != nullptr) numbers.typed = number_of(group->typed);
  }
}

std::optional<StoredPath> VariantColumns::read(const VariantPart& part, RowRange rows) const {
  const auto found = by_part_.find(part.id);
  if (found == by_part_.end()) return std::nullopt;
  const Numbers& numbers = found->second;
  return StoredPath{
      [columns = columns_, number = numbers.metadata, rows] { return columns->column(number, rows); },
      numbers.value ? columns_->column(*numbers.value, rows) : nullptr,
      numbers.typed ? columns_->column(*numbers.typed, rows) : nullptr, numbers.depth};
}

}  // namespace bergy::data
