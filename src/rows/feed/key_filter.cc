#include "rows/feed/key_filter.h"

#include "bergy/arrow/values.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/values.h"
#include "data/write/columns.h"

namespace bergy::rows {
namespace {

/// Beyond this many values a list costs more in planning than it prunes.
constexpr size_t kMostListedValues = 1000;

bool is_less(const Value& left, const Value& right) { return compare(left, right) < 0; }

/// A number that grows with the value. Of bytes, it looks at those just after the first `shared`.
double place_of(const Value& value, size_t shared) {
  if (value.is_bool()) return value.as_bool() ? 1 : 0;
  if (value.is_integer()) return static_cast<double>(value.as_integer());
  if (value.is_decimal()) return static_cast<double>(value.as_decimal().unscaled);
  const std::string& bytes = value.as_bytes();
  double place = 0;
  for (size_t at = shared; at < shared + sizeof place; ++at)
    place = (place * 256) + (at < bytes.size() ? static_cast<uint8_t>(bytes[at]) : 0);
  return place;
}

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
  const auto value_at = [&](int64_t row) { return data::value_at(values, row, field_->type); };
  if (Value value = value_at(least); lower_.is_null() || is_less(value, lower_)) lower_ = std::move(value);
  if (Value value = value_at(greatest); upper_.is_null() || is_less(upper_, value)) upper_ = std::move(value);

  for (int64_t row = 0; row < values.length() && listed_.size() <= kMostListedValues;) {
    const auto known = std::ssize(listed_);
    for (; row < values.length() && listed_.size() <= 2 * kMostListedValues; ++row) {
      if (!valid(row)) continue;
      Value value = value_at(row);
      if (!std::binary_search(listed_.begin(), listed_.begin() + known, value, is_less))
        listed_.push_back(std::move(value));
    }
    if (std::ssize(listed_) == known) return;
    std::ranges::sort(listed_, is_less);
    listed_.erase(std::ranges::unique(listed_).begin(), listed_.end());
  }
}

bool KeyValues::spans_most_of(const DataFile& file) const {
  if (lower_.is_null()) return false;
  const std::optional<ColumnStats> stats = file.stats.find(field_->id);
  const ValueRange range = stats ? range_of(*stats, field_->type, file.record_count) : ValueRange();
  if (range.lower.is_null() || range.upper.is_null()) return lower_ != upper_;
  size_t shared = 0;
  if (lower_.is_bytes()) {
    const std::string& first = range.lower.as_bytes();
    // Bounds are cut short, perhaps to what all keys start with.
    if (lower_.as_bytes().starts_with(first) && upper_.as_bytes().starts_with(first)) return lower_ != upper_;
    shared = std::ranges::mismatch(first, range.upper.as_bytes()).in1 - first.begin();
  }
  const Value& from = std::max(lower_, range.lower, is_less);
  const Value& to = std::min(upper_, range.upper, is_less);
  return !is_less(to, from) && 2 * (place_of(to, shared) - place_of(from, shared)) >=
                                   place_of(range.upper, shared) - place_of(range.lower, shared);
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
