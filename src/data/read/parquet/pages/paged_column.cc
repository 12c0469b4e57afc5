// Assembles a column's structs, lists and maps from the levels and values of its leaves.
#include <arrow/api.h>

#include <algorithm>
#include <vector>

#include "data/arrow/compact.h"
#include "data/arrow/row_mask.h"
#include "data/read/parquet/column_decoder.h"
#include "data/read/parquet/pages/leaf_reader.h"
#include "data/read/parquet/pages/value_buffers.h"

namespace bergy::data {
namespace {

using parquet::arrow::SchemaField;
using ArrayDataPtr = std::shared_ptr<arrow::ArrayData>;

bool has_chosen_leaf(const SchemaField& field, std::span<const int> leaves) {
  if (field.is_leaf()) return std::ranges::binary_search(leaves, field.column_index);
  return std::ranges::any_of(field.children,
                             [&](const SchemaField& child) { return has_chosen_leaf(child, leaves); });
}

[[noreturn]] void throw_leaves_disagree() {
  throw CorruptFileError("the parts of a nested column do not have the same shape");
}

class PagedColumn final : public ColumnDecoder {
 public:
  PagedColumn(const ParquetSource& source, int row_group, const SchemaField& field,
              std::span<const int> leaves)
      : field_(field) {
    if (field.is_leaf()) leaf_ = std::make_unique<LeafReader>(source, row_group, field);
    for (const SchemaField& child : field.children) {
      if (has_chosen_leaf(child, leaves)) children_.emplace_back(source, row_group, child, leaves);
    }
  }

  void skip(int64_t rows) override {
    if (leaf_) leaf_->skip(rows);
    for (PagedColumn& child : children_) child.skip(rows);
  }

  ArrayPtr read(int64_t rows) override {
    const ArrayDataPtr column = assemble(rows);
    if (column->length != rows) throw_leaves_disagree();
    return arrow::MakeArray(column);
  }

 private:
  const Levels& levels() const { return leaf_ ? leaf_->levels() : children_.front().levels(); }

  ArrayDataPtr assemble(int64_t rows) {
    if (leaf_) return leaf_->read(rows);
    arrow::ArrayDataVector parts;
    for (PagedColumn& child : children_) {
      const ArrayDataPtr& part = parts.emplace_back(expand(arrow::MakeArray(child.assemble(rows)))->data());
      if (part->length != parts.front()->length) throw_leaves_disagree();
      // Such slots lie below a struct that is NULL.
      if (!child.field_.field->nullable() && part->null_count != 0) {
        part->buffers[0] = nullptr;
        part->null_count = 0;
      }
    }
    if (!type_) type_ = type_with(parts);
    const int64_t part_length = parts.front()->length;
    ArrayDataPtr column =
        type_->id() == arrow::Type::STRUCT ? structs(part_length) : lists(rows, part_length);
    column->child_data = std::move(parts);
    return column;
  }

  std::shared_ptr<arrow::DataType> type_with(const arrow::ArrayDataVector& parts) const {
    arrow::FieldVector fields;
    for (const PagedColumn& child : children_)
      fields.push_back(child.field_.field->WithType(parts[fields.size()]->type));
    const arrow::Type::type stored = field_.field->type()->id();
    if (stored == arrow::Type::STRUCT) return arrow::struct_(fields);
    if (stored == arrow::Type::MAP && fields.front()->type()->num_fields() == 2)
      return std::make_shared<arrow::MapType>(fields.front());
    return arrow::list(fields.front());
  }

  ArrayDataPtr structs(int64_t length) {
    const Levels& all = levels();
    if (!field_.field->nullable() || all.definitions.empty())
      return arrow::ArrayData::Make(type_, length, {nullptr}, 0);
    const parquet::internal::LevelInfo own = field_.level_info;
    is_present_.resize(all.count);
    uint8_t* const flags = is_present_.data();
    const uint8_t* const definitions = all.definitions.data();
    const uint8_t* const repetitions = all.repetitions.empty() ? nullptr : all.repetitions.data();
    int64_t slot = 0;
    for (int64_t i = 0, count = all.count; i < count; ++i) {
      const uint8_t definition = definitions[i];
      const uint8_t repetition = repetitions != nullptr ? repetitions[i] : 0;
      flags[slot] = definition >= own.def_level;
      slot += int{definition >= own.repeated_ancestor_def_level} & int{repetition <= own.rep_level};
    }
    if (slot != length) throw_leaves_disagree();
    return with_validity(length, {nullptr});
  }

  ArrayDataPtr lists(int64_t rows, int64_t item_count) {
    const Levels& all = levels();
    // A list's levels are those of its items.
    const parquet::internal::LevelInfo own = field_.level_info;
    const int64_t most_lists = own.rep_level == 1 ? rows : all.count;
    GrowingBuffer offsets;
    int32_t* const starts = offsets.extend<int32_t>(most_lists + 1).data();
    is_present_.resize(most_lists + 1);
    uint8_t* const flags = is_present_.data();
    const uint8_t* const definitions = all.definitions.data();
    const uint8_t* const repetitions = all.repetitions.data();
    int64_t list = 0;
    int32_t items = 0;
    for (int64_t i = 0, count = all.count; i < count; ++i) {
      const uint8_t definition = definitions[i];
      const uint8_t repetition = repetitions[i];
      starts[list] = items;
      flags[list] = definition >= own.def_level - 1;
      list += int{definition >= own.repeated_ancestor_def_level} & int{repetition < own.rep_level};
      items += int{definition >= own.def_level} & int{repetition <= own.rep_level};
    }
    if (items != item_count) throw_leaves_disagree();
    starts[list] = items;
    offsets.resize(4 * (list + 1));
    return with_validity(list, {nullptr, offsets.finish()});
  }

  ArrayDataPtr with_validity(int64_t length, arrow::BufferVector buffers) const {
    const RowMask valid =
        RowMask::where(length, [flags = is_present_.data()](int64_t slot) { return flags[slot]; });
    const int64_t nulls = length - valid.count();
    if (nulls > 0) buffers[0] = valid.to_bitmap();
    return arrow::ArrayData::Make(type_, length, std::move(buffers), nulls);
  }

  const SchemaField& field_;
  std::unique_ptr<LeafReader> leaf_;
  std::vector<PagedColumn> children_;
  std::shared_ptr<arrow::DataType> type_;
  std::vector<uint8_t> is_present_;
};

}  // namespace

bool can_decode_pages(const ParquetSource& source, const ChosenColumn& column) {
  const SchemaField& field = *column.field;
  const parquet::FileMetaData& file = *source.footer->metadata;
  if (field.is_leaf()) {
    return field.level_info.def_level <= UINT8_MAX && !file.is_encryption_algorithm_set() &&
           LeafValues::can_decode(*file.schema()->Column(field.column_index), *field.field->type());
  }
  const arrow::Type::type type = field.field->type()->id();
  const bool is_list =
      type == arrow::Type::LIST || type == arrow::Type::LARGE_LIST || type == arrow::Type::MAP;
  return (is_list || type == arrow::Type::STRUCT) &&
         std::ranges::all_of(field.children, [&](const SchemaField& child) {
           return !has_chosen_leaf(child, column.leaves) || can_decode_pages(source, {&child, column.leaves});
         });
}

std::unique_ptr<ColumnDecoder> decode_pages(const ParquetSource& source, int row_group,
                                            const ChosenColumn& column) {
  return std::make_unique<PagedColumn>(source, row_group, *column.field, column.leaves);
}

}  // namespace bergy::data
