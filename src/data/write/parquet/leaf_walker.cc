#include "data/write/parquet/leaf_walker.h"

#include <stdexcept>

namespace bergy::data {
namespace {

ArrayPtr child_of(const arrow::Array& parent, int index) {
  if (parent.type_id() == arrow::Type::STRUCT) {
    return static_cast<const arrow::StructArray&>(parent).field(index);
  }
  const ArrayPtr& items = static_cast<const arrow::ListArray&>(parent).values();
  return parent.type_id() == arrow::Type::MAP ? child_of(*items, index) : items;
}

}  // namespace

LeafWalker::LeafWalker(const arrow::RecordBatch& batch, const ParquetLeaf& leaf) {
  ArrayPtr array;
  uint16_t repetition = 0;
  for (const ParquetLeaf::Step& step : leaf.path) {
    array = array ? child_of(*array, step.index) : batch.column(step.index);
    const auto* lists = dynamic_cast<const arrow::ListArray*>(array.get());
    if (lists != nullptr) ++repetition;
    steps_.push_back({array, lists, Validity(*array), step.optional, repetition});
  }
  has_no_nulls_ = values().null_count() == 0;
}

Slots LeafWalker::walk(int64_t begin, int64_t end, PageLevels& levels) {
  if (steps_.size() == 1) return walk_flat(begin, end, levels);
  slots_.clear();
  for (int64_t row = begin; row < end; ++row) descend(steps_.data(), static_cast<int32_t>(row), 0, 0, levels);
  return {.count = std::ssize(slots_), .listed = slots_.data()};
}

Slots LeafWalker::walk_flat(int64_t begin, int64_t end, PageLevels& levels) {
  const Slots slots = present_rows(values(), begin, end, slots_);
  const size_t start = levels.definition.size();
  const bool is_whole = slots.count == end - begin;
  levels.definition.resize(start + (end - begin), is_whole ? 1 : 0);
  if (is_whole) return slots;
  if (!steps_.front().optional) throw std::logic_error("a NULL reached the writer in a required column");
  for (int64_t index = 0; index < slots.count; ++index) {
    levels.definition[start + (slots.listed[index] - begin)] = 1;
  }
  return slots;
}

void LeafWalker::descend(const Step* step, int32_t row, uint16_t definition, uint16_t repetition,
                         PageLevels& levels) {
  const auto emit = [&] {
    levels.definition.push_back(definition);
    levels.repetition.push_back(repetition);
  };
  for (;; ++step) {
    if (step->optional && !step->valid(row)) return emit();
    if (step->optional) ++definition;
    if (step == &steps_.back()) {
      slots_.push_back(row);
      return emit();
    }
    if (step->lists != nullptr) break;
  }
  const int32_t begin = step->lists->value_offset(row);
  const int32_t end = step->lists->value_offset(row + 1);
  if (begin == end) return emit();
  ++definition;
  const Step* const items = step + 1;
  if (items == &steps_.back() && has_no_nulls_) {
    if (items->optional) ++definition;
    for (int32_t item = begin; item < end; ++item, repetition = step->repetition) {
      slots_.push_back(item);
      emit();
    }
    return;
  }
  for (int32_t item = begin; item < end; ++item, repetition = step->repetition) {
    descend(items, item, definition, repetition, levels);
  }
}

}  // namespace bergy::data
