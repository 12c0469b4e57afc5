#include "maintain/check/variant_checks.h"

#include <map>

#include "bergy/arrow/values.h"
#include "bergy/spec/values.h"
#include "bergy/spec/variant_fields.h"

namespace bergy::maintain {
namespace {

/// Writers may give one bound to whole numbers of several widths, and to decimals of several sizes.
variant::Primitive widest_of_kind(variant::Primitive type) {
  using enum variant::Primitive;
  if (type >= kInt8 && type <= kInt64) return kInt64;
  return variant::is_decimal(type) ? kDecimal16 : type;
}

class VariantFieldCheck {
 public:
  VariantFieldCheck(std::string_view lower, std::string_view upper) : lower_(lower), upper_(upper) {}

  /// If not, `path` is that of the field. Arrays are passed over, since no filter uses their bounds.
  bool is_within(std::string_view value, const variant::Dictionary& dictionary) {
    const variant::Node node = variant::parse(value, dictionary);
    if (node.kind == variant::Node::Kind::kPrimitive) return is_within(variant::scalar_of(node));
    if (node.kind == variant::Node::Kind::kArray) return true;
    for (const variant::Slot& slot : node.slots) {
      path.emplace_back(slot.key);
      // The paths of the bounds are in their bytes as text.
      const bool may_have_bounds = lower_.find(variant::normalized_path(path)) != std::string_view::npos;
      if (may_have_bounds && !is_within(node.item(slot), dictionary)) return false;
      path.pop_back();
    }
    return true;
  }

  variant::Path path;

 private:
  struct Range {
    std::optional<variant::Scalar> lower;
    std::optional<variant::Scalar> upper;
  };

  bool is_within(const variant::Scalar& scalar) {
    const Value& value = scalar.value;
    // Writers differ on the order of UUIDs.
    if (value.is_null() || is_nan(value) || scalar.type == variant::Primitive::kUuid) return true;
    const auto [known, is_new] = ranges_.try_emplace(path);
    if (is_new) known->second = {variant::find_bound(lower_, path), variant::find_bound(upper_, path)};
    const auto& [lower, upper] = known->second;
    if (!lower || !upper || lower->type != upper->type) return true;
    if (widest_of_kind(scalar.type) != widest_of_kind(lower->type)) return false;
    const auto has_same_scale = [&](const Value& bound) {
      return !value.is_decimal() || value.as_decimal().scale == bound.as_decimal().scale;
    };
    return has_same_scale(lower->value) && has_same_scale(upper->value) &&
           std::is_gteq(compare(value, lower->value)) && std::is_lteq(compare(value, upper->value));
  }

  std::string_view lower_;
  std::string_view upper_;
  std::map<variant::Path, Range> ranges_;
};

}  // namespace

std::optional<std::string> field_outside_bounds(const arrow::Array& variants, const ColumnStats& stats) {
  if (!stats.lower_bound || !stats.upper_bound) return std::nullopt;
  VariantFieldCheck check(*stats.lower_bound, *stats.upper_bound);
  const Type type = types::variant();
  for (int64_t row = 0; row < variants.length(); ++row) {
    const Value stored = data::value_at(variants, row, type);
    if (stored.is_null()) continue;
    const variant::Dictionary dictionary(stored.as_list()[0].as_bytes());
    if (!check.is_within(stored.as_list()[1].as_bytes(), dictionary))
      return variant::normalized_path(check.path);
  }
  return std::nullopt;
}

}  // namespace bergy::maintain
