#include "data/write/variants/shredder.h"

#include <arrow/api.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/formatted.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "bergy/spec/variant_fields.h"
#include "data/arrow/row_mask.h"
#include "data/write/columns.h"

namespace bergy::data {
namespace {

using ShapeKind = variant::Node::Kind;

ArrayPtr struct_array(const arrow::ArrayVector& parts, const std::vector<std::string>& names,
                      std::shared_ptr<arrow::Buffer> validity = nullptr) {
  return unwrap(arrow::StructArray::Make(parts, names, std::move(validity)));
}

/// Builds one `value` and its `typed_value`. A slot that is given nothing is NULL in both, and costs nothing
/// until a later one is filled.
class GroupBuilder {
 public:
  explicit GroupBuilder(const VariantLayout& layout)
      : layout_(layout), type_(variant::type_of(layout.type, layout.scale)) {
    for (const VariantLayout& part : layout.parts) parts_.push_back(std::make_unique<GroupBuilder>(part));
    if (layout.kind != ShapeKind::kPrimitive) return;
    leaf_ = unwrap(arrow::MakeBuilder(has_fixed_width()
                                          ? arrow::fixed_size_binary(to_arrow_type(type_)->byte_width())
                                          : to_arrow_type(type_)));
  }

  /// Slots must rise.
  void add(int64_t slot, std::string_view value, const variant::Dictionary& dictionary) {
    if (std::exchange(last_slot_, slot) == slot)
      throw InvalidInputError(formatted("a variant has the key '{}' twice in one object", layout_.key));
    const variant::Node node = variant::parse(value, dictionary);
    const bool is_primitive = node.kind == ShapeKind::kPrimitive;
    if (node.kind != layout_.kind ||
        (is_primitive && column_for(node) != std::pair(layout_.type, layout_.scale))) {
      has_other_values_ |= !is_primitive || node.type != variant::Primitive::kNull;
      has_arrays_ |= node.kind == ShapeKind::kArray;
      return add_untyped(slot, own_bytes(value, node));
    }
    if (is_primitive) return add_primitive(slot, node);
    skip_nested_until(slot);
    check(is_nested_.Append(true));
    node.kind == ShapeKind::kObject ? add_members(slot, node, dictionary) : add_elements(node, dictionary);
  }

  /// `value` and `typed_value`.
  arrow::ArrayVector finish(int64_t length, variant::Path& path, VariantExtremes& extremes) {
    check(untyped_.AppendNulls(length - untyped_.length()));
    const ArrayPtr untyped = unwrap(untyped_.Finish());
    if (leaf_) {
      check(leaf_->AppendNulls(length - leaf_->length()));
      const ArrayPtr typed = relabel(unwrap(leaf_->Finish()), to_arrow_type(type_));
      extremes[variant::normalized_path(path)] = {layout_.type, find_extremes(*typed, type_),
                                                  has_other_values_};
      return {untyped, typed};
    }
    skip_nested_until(length);
    return {untyped, layout_.kind == ShapeKind::kObject ? finish_objects(length, path, extremes)
                                                        : finish_arrays(length)};
  }

 private:
  bool has_fixed_width() const {
    const TypeKind kind = type_.kind();
    return kind != TypeKind::kBoolean && kind != TypeKind::kString && kind != TypeKind::kBinary;
  }

  void add_untyped(int64_t slot, std::string_view value) {
    if (slot > untyped_.length()) check(untyped_.AppendNulls(slot - untyped_.length()));
    check(untyped_.Append(value));
  }

  void add_primitive(int64_t slot, const variant::Node& node) {
    if (slot > leaf_->length()) check(leaf_->AppendNulls(slot - leaf_->length()));
    if (type_.kind() == TypeKind::kBoolean)
      return check(
          static_cast<arrow::BooleanBuilder&>(*leaf_).Append(node.type == variant::Primitive::kTrue));
    if (!has_fixed_width()) return check(static_cast<arrow::BinaryBuilder&>(*leaf_).Append(node.payload));
    // Small integers and decimals are narrower than their arrays.
    const std::string_view bytes = node.payload.substr(type_.kind() == TypeKind::kDecimal ? 1 : 0);
    std::array<char, sizeof(Int128)> widened{};
    if (static_cast<int8_t>(bytes.back()) < 0) widened.fill('\xFF');
    std::ranges::copy(bytes, widened.begin());
    check(static_cast<arrow::FixedSizeBinaryBuilder&>(*leaf_).Append(widened.data()));
  }

  void skip_nested_until(int64_t slot) {
    if (slot > is_nested_.length()) check(is_nested_.Append(slot - is_nested_.length(), false));
    if (layout_.kind == ShapeKind::kArray) offsets_.resize(slot + 1, offsets_.back());
  }

  void add_members(int64_t slot, const variant::Node& object, const variant::Dictionary& dictionary) {
    other_slots_.clear();
    other_values_.clear();
    for (const variant::Slot& member : object.slots) {
      const std::string_view value = object.item(member);
      const auto part =
          std::ranges::lower_bound(layout_.parts, member.key, {},
                                   [](const VariantLayout& each) { return std::string_view(each.key); });
      if (part != layout_.parts.end() && part->key == member.key) {
        parts_[part - layout_.parts.begin()]->add(slot, value, dictionary);
        continue;
      }
      other_slots_.push_back({member.key, member.id, other_values_.size()});
      other_values_ += own_bytes(value, variant::parse(value, dictionary));
    }
    if (!other_slots_.empty())
      add_untyped(slot, variant::encode_object_header(other_slots_, other_values_.size()) + other_values_);
  }

  void add_elements(const variant::Node& array, const variant::Dictionary& dictionary) {
    int32_t end = offsets_.back();
    for (const variant::Slot& element : array.slots) parts_[0]->add(end++, array.item(element), dictionary);
    offsets_.push_back(end);
  }

  ArrayPtr finish_group(int64_t length, variant::Path& path, VariantExtremes& extremes) {
    return struct_array(finish(length, path, extremes), {"value", "typed_value"});
  }

  ArrayPtr finish_objects(int64_t length, variant::Path& path, VariantExtremes& extremes) {
    arrow::ArrayVector members;
    std::vector<std::string> keys;
    VariantExtremes inside;
    for (const auto& part : parts_) {
      path.push_back(keys.emplace_back(part->layout_.key));
      members.push_back(part->finish_group(length, path, inside));
      path.pop_back();
    }
    // In the specification, the same paths stand for the members of objects in an array.
    for (auto& [name, field] : inside) field.are_partial |= has_arrays_;
    extremes.merge(inside);
    return struct_array(members, keys, unwrap(is_nested_.Finish()));
  }

  ArrayPtr finish_arrays(int64_t length) {
    variant::Path path;
    VariantExtremes unused;
    const ArrayPtr elements = parts_[0]->finish_group(offsets_.back(), path, unused);
    return std::make_shared<arrow::ListArray>(arrow::list(elements->type()), length,
                                              arrow::Buffer::FromVector(std::move(offsets_)), elements,
                                              unwrap(is_nested_.Finish()));
  }

  const VariantLayout& layout_;
  Type type_;
  int64_t last_slot_ = -1;
  arrow::BinaryBuilder untyped_;
  bool has_other_values_ = false;
  bool has_arrays_ = false;

  /// Of a primitive.
  std::unique_ptr<arrow::ArrayBuilder> leaf_;

  // Of an object or an array.
  arrow::TypedBufferBuilder<bool> is_nested_;
  std::vector<std::unique_ptr<GroupBuilder>> parts_;
  std::vector<int32_t> offsets_{0};
  std::vector<variant::Slot> other_slots_;
  std::string other_values_;
};

}  // namespace

void add_extremes(VariantExtremes& all, const VariantExtremes& more) {
  for (const auto& [path, found] : more) {
    FieldExtremes& field = all[path];
    field.type = found.type;
    field.extremes.add(found.extremes);
    field.are_partial |= found.are_partial;
  }
}

ShreddedVariants shred(const arrow::StructArray& variants, const VariantLayout& layout) {
  const auto& metadata = static_cast<const arrow::BinaryArray&>(*variants.field(0));
  const auto& values = static_cast<const arrow::BinaryArray&>(*variants.field(1));
  const Validity valid(variants);
  GroupBuilder builder(layout);
  variant::LastDictionary dictionaries;
  for (int64_t row = 0; row < variants.length(); ++row) {
    if (valid(row)) builder.add(row, values.GetView(row), dictionaries.of(metadata.GetView(row)));
  }
  ShreddedVariants result;
  variant::Path path;
  const arrow::ArrayVector parts = builder.finish(variants.length(), path, result.extremes);
  result.groups = struct_array({variants.field(0), parts[0], parts[1]}, {"metadata", "value", "typed_value"},
                               RowMask::where(variants.length(), valid).to_bitmap());
  return result;
}

}  // namespace bergy::data
