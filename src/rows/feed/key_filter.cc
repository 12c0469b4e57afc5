#include "rows/feed/key_filter.h"

#include "bergy/arrow/values.h"
#include "bergy/spec/values.h"
#include "data/write/columns.h"

namespace bergy::rows {
namespace {

/// Beyond this many values a list costs more in planning than it prunes.
constexpr size_t kMostListedValues = 1000;

bool is_less(const Value& left, const Value& right) { return compare(left, right) < 0; }

}  // namespace

void KeyValues::add(const arrow::Array& values) {
  has_null_ = has_null_ || values.null_count() > 0;
  if (values.null_count() == values.length()) return;
  const data::Validity valid(values);
  int64_t least = -1;
  int64_t greatest = -1;
  data::visit_values(values, [&](auto get) {
    for (int64_t row = 0; row < values.length(); ++row) {
      if (!valid(row)) continue;
      if (least < 0 || get(row) < get(least)) least = row;
      if (greatest < 0 || get(greatest) < get(row)) greatest = row;
    }
  });
  for (const int64_t row : {least, greatest}) add(data::value_at(values, row, field_->type));
  for (int64_t row = 0; row < values.length() && listed_.size() <= kMostListedValues; ++row) {
    if (valid(row)) add(data::value_at(values, row, field_->type));
  }
}

void KeyValues::add(Value value) {
  if (lower_.is_null() || is_less(value, lower_)) lower_ = value;
  if (upper_.is_null() || is_less(upper_, value)) upper_ = value;
  if (listed_.size() > kMostListedValues) return;
  const auto place = std::ranges::lower_bound(listed_, value, is_less);
  if (place == listed_.end() || *place != value) listed_.insert(place, std::move(value));
}

Filter KeyValues::filter(bool brief) const {
  std::vector<Filter> choices;
  if (has_null_) choices.push_back(Filter::test(Op::kIsNull, *field_));
  if (listed_.size() > (brief ? 1 : kMostListedValues)) {
    choices.push_back(Filter::all_of({Filter::test(Op::kGreaterEqual, *field_, {lower_}),
                                      Filter::test(Op::kLessEqual, *field_, {upper_})}));
  } else if (!listed_.empty()) {
    choices.push_back(Filter::test(Op::kIn, *field_, listed_));
  }
  return Filter::any_of(std::move(choices));
}

}  // namespace bergy::rows
