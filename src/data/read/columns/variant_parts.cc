#include "data/read/columns/variant_parts.h"

#include <arrow/api.h>

#include <algorithm>
#include <numeric>

#include "base/vectorized.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "bergy/spec/values.h"
#include "data/arrow/compact.h"
#include "data/arrow/growing_buffer.h"
#include "data/arrow/row_mask.h"
#include "data/read/columns/convert.h"
#include "data/read/columns/shredded_values.h"

namespace bergy::data {
namespace {

using PartRole = VariantPart::Role;

bool has_values(const ArrayPtr& array) { return array && array->null_count() < array->length(); }

ArrayPtr no_values(int64_t length) { return std::make_shared<arrow::NullArray>(length); }

std::shared_ptr<arrow::BinaryArray> as_bytes(const ArrayPtr& stored) {
  const ArrayPtr bytes = convert_primitive(expand(stored), types::binary());
  if (!bytes) throw CorruptFileError("the metadata or the value of a variant is not binary");
  return std::static_pointer_cast<arrow::BinaryArray>(bytes);
}

/// A value that is whole and not the variant null.
struct FoundValue {
  int64_t row;
  std::string_view metadata;
  std::string_view bytes;
  const variant::Node& node;
};

/// Follows what is left of a path in the values that a file stores as bytes.
class ValueFinder {
 public:
  using Visit = std::function<void(const FoundValue&)>;

  ValueFinder(const StoredPath& stored, const variant::Path& path, Visit visit)
      : stored_(stored), keys_(std::span(path).subspan(stored.depth)), visit_(std::move(visit)) {}

  /// In the order of the rows. It leaves out those that have a typed value, unless it is to take them.
  void run(bool takes_typed) {
    const ArrayPtr typed = has_values(stored_.typed) ? stored_.typed : nullptr;
    const bool is_object = typed && typed->type_id() == arrow::Type::STRUCT;
    if (takes_typed && typed && arrow::is_nested(typed->type_id())) return run_on_rebuilt();
    const ArrayPtr primitives = takes_typed && typed ? expand(typed) : nullptr;
    const auto untyped = has_values(stored_.value) ? as_bytes(stored_.value) : nullptr;
    const int64_t length = primitives || untyped ? (typed ? typed : untyped)->length() : 0;
    for (int64_t row = 0; row < length; ++row) {
      const std::string_view bytes =
          untyped && untyped->IsValid(row) ? untyped->GetView(row) : std::string_view();
      if (!primitives && bytes.empty()) continue;
      if (!typed || typed->IsNull(row)) {
        if (!bytes.empty()) follow(row, bytes);
      } else if (!bytes.empty() && !is_object) {
        throw CorruptFileError("a shredded variant has both a typed and an untyped value");
      } else if (primitives) {
        follow(row, encode_shredded(*primitives, row));
      }
    }
  }

 private:
  void run_on_rebuilt() {
    arrow::ArrayVector parts{as_bytes(stored_.metadata()), stored_.typed};
    std::vector<std::string> names{"metadata", "typed_value"};
    if (stored_.value) {
      parts.push_back(as_bytes(stored_.value));
      names.emplace_back("value");
    }
    const size_t depth = stored_.depth;
    stored_ = stored_path(convert_variant(unwrap(arrow::StructArray::Make(parts, names))));
    stored_.depth = depth;
    run(false);
  }

  void follow(int64_t row, std::string_view bytes) {
    // A primitive has no keys, so the metadata is often never decoded.
    std::string_view metadata = variant::kNoKeys;
    if (!variant::is_primitive(bytes)) {
      if (!metadata_) metadata_ = as_bytes(stored_.metadata());
      metadata = metadata_->GetView(row);
    }
    const variant::Dictionary& dictionary = dictionaries_.of(metadata);
    variant::Node node = variant::parse(bytes, dictionary);
    for (const std::string& key : keys_) {
      const auto slot = std::ranges::find(node.slots, key, &variant::Slot::key);
      if (node.kind != variant::Node::Kind::kObject || slot == node.slots.end()) return;
      bytes = node.item(*slot);
      node = variant::parse(bytes, dictionary);
    }
    const bool is_primitive = node.kind == variant::Node::Kind::kPrimitive;
    if (is_primitive && node.type == variant::Primitive::kNull) return;
    bytes = variant::own_bytes(bytes, node);
    variant::validate(bytes, dictionary);
    visit_({row, is_primitive ? variant::kNoKeys : metadata, bytes, node});
  }

  StoredPath stored_;
  std::span<const std::string> keys_;
  Visit visit_;
  std::shared_ptr<arrow::BinaryArray> metadata_;
  variant::LastDictionary dictionaries_;
};

/// Rows that it is not given are NULL.
class SparseVariants {
 public:
  void add(const FoundValue& found) {
    if (!builder_) builder_ = unwrap(arrow::MakeBuilder(to_arrow_type(types::variant())));
    if (found.row > builder_->length()) check(builder_->AppendNulls(found.row - builder_->length()));
    check(static_cast<arrow::StructBuilder&>(*builder_).Append());
    check(static_cast<arrow::BinaryBuilder*>(builder_->child(0))->Append(found.metadata));
    check(static_cast<arrow::BinaryBuilder*>(builder_->child(1))->Append(found.bytes));
  }

  ArrayPtr finish(int64_t length) {
    if (!builder_) return no_values(length);
    check(builder_->AppendNulls(length - builder_->length()));
    return unwrap(builder_->Finish());
  }

 private:
  std::unique_ptr<arrow::ArrayBuilder> builder_;
};

std::shared_ptr<arrow::Buffer> bits_of_valid(const arrow::Array& array) {
  if (array.null_count() == 0) return nullptr;
  RowMask valid(array.length(), true);
  valid.intersect(array.null_bitmap_data(), array.offset());
  return valid.to_bitmap();
}

template <typename To, typename From, typename Change>
ArrayPtr changed_numbers(const arrow::Array& array, const Type& type, Change change) {
  GrowingBuffer out;
  vectorized([from = array.data()->GetValues<From>(1), to = out.extend<To>(array.length()), change] {
    for (size_t row = 0; row < to.size(); ++row) to[row] = change(from[row]);
  });
  return arrow::MakeArray(arrow::ArrayData::Make(to_arrow_type(type), array.length(),
                                                 {bits_of_valid(array), out.finish()}, array.null_count()));
}

/// Of integers, times and short decimals. If the least and the greatest convert, all do.
template <typename Number>
ArrayPtr convert_numbers(const ArrayPtr& array, const Type& type) {
  const auto [least, greatest] =
      vectorized([numbers = std::span(array->data()->GetValues<Number>(1), array->length())] {
        Number low = numbers[0];
        Number high = numbers[0];
        for (const Number number : numbers) {
          low = std::min(low, number);
          high = std::max(high, number);
        }
        return std::pair(low, high);
      });
  const auto [stored, scale] = shredded_type(*array->type());
  const auto converts = [&](Number number) {
    const Value value = variant::is_decimal(stored) ? Value(Decimal{number, scale}) : Value(number);
    return !variant::convert({stored, value}, type).is_null();
  };
  if (!converts(least) || !converts(greatest)) return nullptr;
  if (type.kind() == TypeKind::kDouble) {
    const auto widen = [](Number number) { return static_cast<double>(number); };
    if (scale == 0) return changed_numbers<double, Number>(*array, type, widen);
    return changed_numbers<double, Number>(
        *array, type,
        [widen, unit = static_cast<double>(power_of_ten(scale))](Number n) { return widen(n) / unit; });
  }
  if (type.kind() == TypeKind::kDecimal) {
    return changed_numbers<Int128, Number>(
        *array, type,
        [factor = power_of_ten(type.scale() - scale)](Number number) { return number * factor; });
  }
  const auto target = to_arrow_type(type);
  if (target->byte_width() == sizeof(Number)) return relabel(array, target);
  if (type.kind() == TypeKind::kInt)
    return changed_numbers<int32_t, Number>(*array, type,
                                            [](Number number) { return static_cast<int32_t>(number); });
  return changed_numbers<int64_t, Number>(*array, type, [](Number number) { return int64_t{number}; });
}

/// As `variant::convert` does for each value. Null unless all surely convert.
ArrayPtr convert_all(const ArrayPtr& typed, const Type& type) {
  using Id = arrow::Type;
  switch (typed->type_id()) {
    case Id::INT8: return convert_numbers<int8_t>(typed, type);
    case Id::INT16: return convert_numbers<int16_t>(typed, type);
    case Id::INT32:
    case Id::DATE32:
    case Id::DECIMAL32: return convert_numbers<int32_t>(typed, type);
    case Id::INT64:
    case Id::TIMESTAMP:
    case Id::DECIMAL64: return convert_numbers<int64_t>(typed, type);
    case Id::BOOL:
    case Id::DOUBLE:
    case Id::STRING: return typed->type()->Equals(*to_arrow_type(type)) ? typed : nullptr;
    case Id::DICTIONARY: return expanded_type(*typed->type())->Equals(*to_arrow_type(type)) ? typed : nullptr;
    default: return nullptr;
  }
}

/// `base` with other values in some rows. If it is null, so are the rest.
ArrayPtr patched(const ArrayPtr& base, int64_t length, const std::vector<uint32_t>& rows,
                 const std::vector<Value>& values, const Type& type) {
  if (rows.empty()) return base ? base : no_values(length);
  const ArrayPtr others = base ? expand(base) : constant_array(Value(), type, 1);
  std::vector<uint32_t> sources(length);
  if (base) std::iota(sources.begin(), sources.end(), 0);
  for (auto next = static_cast<uint32_t>(others->length()); const uint32_t row : rows) sources[row] = next++;
  return take_rows(unwrap(arrow::Concatenate({others, array_of(values, type)})), sources);
}

ArrayPtr presence_of(const StoredPath& stored, const variant::Path& path, int64_t length) {
  RowMask present(length, has_values(stored.typed));
  if (has_values(stored.typed) && stored.typed->null_count() > 0)
    present.intersect(stored.typed->null_bitmap_data(), stored.typed->offset());
  ValueFinder(stored, path, [&](const FoundValue& found) { present.set(found.row); }).run(false);
  const auto bits = present.to_bitmap();
  return std::make_shared<arrow::BooleanArray>(length, bits, bits);
}

ArrayPtr pick(const ArrayPtr& array, std::span<const uint32_t> picked) {
  if (!array || picked.empty()) return array;
  return array->type_id() == arrow::Type::NA ? no_values(std::ssize(picked)) : take_rows(array, picked);
}

}  // namespace

StoredPath stored_path(const ArrayPtr& variants) {
  const auto& parts = static_cast<const arrow::StructArray&>(*variants);
  return {.metadata = [metadata = parts.field(0)] { return metadata; },
          .value = unwrap(parts.GetFlattenedField(1))};
}

ArrayPtr VariantPartReader::column(const VariantPart& part, RowRange rows, std::span<const uint32_t> picked) {
  if (part.role == PartRole::kPresence)
    return pick(presence_of(fetch_(part, rows), part.path, rows.count), picked);
  if (part.role == PartRole::kWhole) {
    const StoredPath all = fetch_(part, rows);
    const StoredPath wanted{[&] { return pick(all.metadata(), picked); }, pick(all.value, picked),
                            pick(all.typed, picked), all.depth};
    SparseVariants values;
    ValueFinder(wanted, part.path, [&](const FoundValue& found) { values.add(found); }).run(true);
    return values.finish(picked.empty() ? rows.count : std::ssize(picked));
  }
  const Split& split = split_for(part, rows);
  const ArrayPtr& side = part.role == PartRole::kConverted ? split.converted : split.unconverted;
  return pick(rows.count == split.rows.count ? side : side->Slice(rows.first - split.rows.first, rows.count),
              picked);
}

const VariantPartReader::Split& VariantPartReader::split_for(const VariantPart& part, RowRange rows) {
  auto split = std::ranges::find_if(splits_, [&](const Split& each) {
    return each.part.column_id == part.column_id && each.part.path == part.path &&
           each.part.type == part.type;
  });
  if (split == splits_.end()) split = splits_.insert(splits_.end(), Split{part});
  if (split->rows.contains(rows)) return *split;

  const StoredPath stored = fetch_(part, rows);
  const ArrayPtr base = has_values(stored.typed) ? convert_all(stored.typed, part.type) : nullptr;
  std::vector<uint32_t> converted_rows;
  std::vector<Value> converted;
  SparseVariants unconverted;
  ValueFinder(stored, part.path, [&](const FoundValue& found) {
    const bool is_primitive = found.node.kind == variant::Node::Kind::kPrimitive;
    Value value = is_primitive ? variant::convert(variant::scalar_of(found.node), part.type) : Value();
    if (value.is_null()) return unconverted.add(found);
    converted_rows.push_back(found.row);
    converted.push_back(std::move(value));
  }).run(!base);
  split->converted = patched(base, rows.count, converted_rows, converted, part.type);
  split->unconverted = unconverted.finish(rows.count);
  split->rows = rows;
  return *split;
}

}  // namespace bergy::data
