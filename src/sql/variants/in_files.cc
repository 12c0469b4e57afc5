#include "sql/variants/in_files.h"

#include <arrow/array.h>

#include <algorithm>

#include "bergy/arrow/conform.h"
#include "bergy/arrow/plain_files.h"
#include "bergy/spec/variant.h"

namespace bergy::sql {
namespace {

bool holds_binary(std::string_view value, const variant::Dictionary& dictionary) {
  const variant::Node node = variant::parse(value, dictionary);
  if (node.kind == variant::Node::Kind::kPrimitive) return node.type == variant::Primitive::kBinary;
  return std::ranges::any_of(
      node.slots, [&](const variant::Slot& slot) { return holds_binary(node.item(slot), dictionary); });
}

bool is_stored_variant(const arrow::DataType& type) {
  if (type.id() != arrow::Type::STRUCT) return false;
  const auto& group = static_cast<const arrow::StructType&>(type);
  return group.GetFieldByName("metadata") &&
         (group.GetFieldByName("value") || group.GetFieldByName("typed_value"));
}

bool is_misread(const data::ArrayPtr& stored) {
  if (!is_stored_variant(*stored->type())) {
    return std::ranges::any_of(stored->data()->child_data,
                               [](const auto& child) { return is_misread(arrow::MakeArray(child)); });
  }
  const bool is_shredded =
      static_cast<const arrow::StructArray&>(*stored).GetFieldByName("typed_value") != nullptr;
  if (is_shredded && stored->null_count() > 0) return true;
  const auto variants = std::static_pointer_cast<arrow::StructArray>(data::convert_variant(stored));
  const auto metadata = std::static_pointer_cast<arrow::BinaryArray>(variants->field(0));
  const auto values = std::static_pointer_cast<arrow::BinaryArray>(variants->field(1));
  for (int64_t row = 0; row < variants->length(); ++row) {
    if (variants->IsNull(row) || metadata->value_length(row) == 0) continue;
    if (holds_binary(values->GetView(row), variant::Dictionary(metadata->GetView(row)))) return true;
  }
  return false;
}

}  // namespace

bool has_misread_variant(std::shared_ptr<InputFile> file, const std::string& column) {
  bool has_one = false;
  data::for_each_stored_batch(std::move(file), FileFormat::kParquet, column,
                              [&](const data::ArrayPtr& stored) { has_one = has_one || is_misread(stored); });
  return has_one;
}

}  // namespace bergy::sql
