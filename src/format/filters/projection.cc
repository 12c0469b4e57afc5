// Turns a filter on rows into one on partition values: the inclusive projection.
#include <limits>

#include "base/time/calendar.h"
#include "bergy/error.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/transforms.h"

namespace bergy {
namespace {

// Projects one test on a source column to one partition field that is derived from it.
class Projection {
 public:
  Projection(const Filter& test, const Transform& transform, const Field& target)
      : test_(test), transform_(transform), target_(target) {}

  Filter run() const {
    if (!can_transform(transform_, test_.type) || transform_.kind == TransformKind::kVoid) return {};
    if (transform_.kind == TransformKind::kIdentity || test_.values.empty()) {
      return {test_.op, target_.id, test_.values.empty() ? target_.type : test_.type, test_.values};
    }
    try {
      if (test_.op == Op::kIn) return membership();
      if (transform_.kind == TransformKind::kBucket || test_.op == Op::kNotIn) return any_value();
      if (test_.op == Op::kStartsWith || test_.op == Op::kNotStartsWith) return prefix();
      return test_.op == Op::kLess || test_.op == Op::kLessEqual ? at_most() : at_least();
    } catch (const InvalidInputError&) {
      return any_value();  // The literal lies where the transform overflows.
    }
  }

 private:
  Filter any_value() const { return Filter::test(Op::kNotNull, target_); }
  Value apply(const Value& value) const { return apply_transform(transform_, value, test_.type); }

  // Early Java put times before 1970 one partition too high.
  bool may_be_one_higher(const Value& partition) const {
    const bool is_time = transform_.kind >= TransformKind::kYear && transform_.kind <= TransformKind::kHour;
    const bool is_exact = transform_.kind == TransformKind::kDay && test_.type.kind() == TypeKind::kDate;
    return is_time && !is_exact && partition.as_integer() < 0;
  }

  // The literal, or its neighbour for `<` and `>`, so that `ts < midnight` does not reach the next day.
  Value closed_bound(int step) const {
    const Value& value = test_.values[0];
    if (test_.op != Op::kLess && test_.op != Op::kGreater) return value;
    if (value.is_decimal()) return Decimal{value.as_decimal().unscaled + step, value.as_decimal().scale};
    int64_t next = 0;
    return value.is_integer() && !__builtin_add_overflow(value.as_integer(), step, &next) ? next : value;
  }

  // Java truncates the lowest integers with an overflow, into a partition near the highest.
  std::vector<Value> wrapped_partitions() const {
    std::vector<Value> partitions;
    if (transform_.kind != TransformKind::kTruncate || !test_.values[0].is_integer()) return partitions;
    for (const int64_t lowest : {int64_t{INT32_MIN}, std::numeric_limits<int64_t>::min()}) {
      const auto excess = floor_mod<int64_t>(lowest, transform_.parameter);
      if (excess != 0) partitions.emplace_back(~lowest - excess + 1);
    }
    return partitions;
  }

  Filter membership() const {
    std::vector<Value> partitions;
    for (const Value& value : test_.values) {
      partitions.push_back(apply(value));
      if (may_be_one_higher(partitions.back())) partitions.emplace_back(partitions.back().as_integer() + 1);
    }
    // After a promotion to long, the rows may be of either width.
    if (test_.values[0].is_integer() &&
        test_.values[0].as_integer() < int64_t{INT32_MIN} + transform_.parameter) {
      for (Value& wrapped : wrapped_partitions()) partitions.push_back(std::move(wrapped));
    }
    return Filter::test(Op::kIn, target_, std::move(partitions));
  }

  Filter at_most() const {
    Value highest = apply(closed_bound(-1));
    if (may_be_one_higher(highest)) highest = highest.as_integer() + 1;
    return Filter::any_of({Filter::test(Op::kLessEqual, target_, {highest}),
                           Filter::test(Op::kIn, target_, wrapped_partitions())});
  }

  Filter at_least() const { return Filter::test(Op::kGreaterEqual, target_, {apply(closed_bound(1))}); }

  Filter prefix() const {
    const Value kept = apply(test_.values[0]);
    if (kept == test_.values[0]) return Filter::test(test_.op, target_, {kept});
    return test_.op == Op::kStartsWith ? Filter::test(Op::kIn, target_, {kept}) : any_value();
  }

  const Filter& test_;
  const Transform& transform_;
  const Field& target_;
};

}  // namespace

Filter project(const Filter& filter, const PartitionSpec& spec, std::span<const Field> partition_fields) {
  if (filter.is_always() || filter.is_never()) return filter;
  std::vector<Filter> parts;
  for (const Filter& child : filter.children) parts.push_back(project(child, spec, partition_fields));
  if (filter.op == Op::kOr) return Filter::any_of(std::move(parts));
  for (size_t i = 0; filter.op != Op::kAnd && i < spec.fields.size(); ++i) {
    if (spec.fields[i].source_id != filter.field_id) continue;
    parts.push_back(Projection(filter, spec.fields[i].transform, partition_fields[i]).run());
  }
  return Filter::all_of(std::move(parts));
}

}  // namespace bergy
