// Functions of arrays and maps that turn on how Spark compares values, or where it raises an error.
#include <set>

#include "base/formatted.h"
#include "sql/spark/kernels/value_text.h"

namespace bergy::sql::spark {
namespace {

using Elements = duckdb::vector<Datum>;

/// The most that one array may be made to hold.
constexpr int64_t kMostElements = 100'000'000;

Elements elements_at(const KernelRow& row, size_t i) { return members_of(row.value(i)); }

void set_elements(KernelRow& row, Elements elements) {
  row.set_value(Datum::LIST(duckdb::ListType::GetChildType(row.result_type()), std::move(elements)));
}

std::set<std::string> keys_of(const Elements& elements) {
  std::set<std::string> keys;
  for (const Datum& element : elements) keys.insert(order_key(element));
  return keys;
}

/// The first of each value, of those that are in the second array, or that are not.
template <bool kInOther>
void keep_distinct(KernelRow& row) {
  const std::set<std::string> other = row.size() > 1 ? keys_of(elements_at(row, 1)) : std::set<std::string>();
  std::set<std::string> seen;
  Elements kept;
  for (Datum& element : elements_at(row, 0)) {
    std::string key = order_key(element);
    if (other.contains(key) == kInOther && seen.insert(std::move(key)).second)
      kept.push_back(std::move(element));
  }
  set_elements(row, std::move(kept));
}

void arrays_overlap(KernelRow& row) {
  std::set<std::string> left = keys_of(elements_at(row, 0));
  std::set<std::string> right = keys_of(elements_at(row, 1));
  if (left.empty() || right.empty()) return row.set_integer(0);
  const bool has_null = left.erase(order_key(Datum())) + right.erase(order_key(Datum())) > 0;
  if (std::ranges::any_of(left, [&](const std::string& key) { return right.contains(key); }))
    return row.set_integer(1);
  has_null ? row.set_null() : row.set_integer(0);
}

/// The arguments after the array say whether to ascend, and whether NULLs come first.
void sort_elements(KernelRow& row) {
  std::vector<std::pair<std::string, Datum>> keyed;
  Elements sorted;
  for (Datum& element : elements_at(row, 0)) {
    element.IsNull() ? sorted.push_back(element) : keyed.push_back({order_key(element), std::move(element)});
  }
  const bool ascends = row.integer(1) != 0;
  std::ranges::stable_sort(
      keyed, [&](const auto& a, const auto& b) { return ascends ? a.first < b.first : b.first < a.first; });
  const auto nulls = std::ssize(sorted);
  for (auto& [key, element] : keyed) sorted.push_back(std::move(element));
  if (row.integer(2) == 0) std::rotate(sorted.begin(), sorted.begin() + nulls, sorted.end());
  set_elements(row, std::move(sorted));
}

template <bool kGreatest>
void extreme_element(KernelRow& row) {
  Elements elements = elements_at(row, 0);
  std::erase_if(elements, [](const Datum& element) { return element.IsNull(); });
  if (elements.empty()) return row.set_null();
  row.set_value(kGreatest ? std::ranges::max(elements, {}, order_key)
                          : std::ranges::min(elements, {}, order_key));
}

void slice_array(KernelRow& row) {
  if (row.integer(1) == 0 || row.integer(2) < 0)
    return row.fail("a slice starts from 1, or from -1 at the end, and its length cannot be negative");
  const Elements elements = elements_at(row, 0);
  const int64_t start = row.integer(1) > 0 ? row.integer(1) - 1 : std::ssize(elements) + row.integer(1);
  if (start < 0 || start >= std::ssize(elements)) return set_elements(row, {});
  if (start + row.integer(2) > INT32_MAX) throw_unsupported("a slice whose end is beyond the range of INT");
  set_elements(row, {elements.begin() + start,
                     elements.begin() + std::min(std::ssize(elements), start + row.integer(2))});
}

void insert_element(KernelRow& row) {
  if (row.is_null(0) || row.is_null(1)) return row.set_null();
  const int64_t position = row.integer(1);
  if (position == 0 || std::abs(position) > kMostElements)
    return row.fail(formatted("an array has no position {}", position));
  Elements elements = elements_at(row, 0);
  const int64_t gap = std::max<int64_t>(std::abs(position) - 1 - std::ssize(elements), 0);
  elements.insert(position > 0 ? elements.end() : elements.begin(), gap, Datum(row.type(2)));
  elements.insert(position > 0 ? elements.begin() + (position - 1) : elements.end() + (position + 1),
                  row.value(2));
  set_elements(row, std::move(elements));
}

/// DuckDB's `list_zip` can crash on an empty list of strings.
void zip_arrays(KernelRow& row) {
  std::vector<Elements> arrays;
  for (size_t i = 0; i < row.size(); ++i) arrays.push_back(elements_at(row, i));
  Elements zipped(std::ranges::max(arrays, {}, &Elements::size).size());
  for (size_t position = 0; position < zipped.size(); ++position) {
    Elements fields;
    for (const Elements& array : arrays)
      fields.push_back(position < array.size() ? array[position] : Datum());
    zipped[position] = Datum::STRUCT(duckdb::ListType::GetChildType(row.result_type()), std::move(fields));
  }
  set_elements(row, std::move(zipped));
}

/// Of integers; or of dates or local times, by an interval.
void make_sequence(KernelRow& row) {
  const int64_t start = row.integer(0);
  const int64_t stop = row.integer(1);
  const bool is_timed = row.type(0).IsTemporal();
  const Int128 unit = row.type(0).id() == LogicalTypeId::DATE ? kMicrosPerDay : 1;
  const int direction = start <= stop ? 1 : -1;
  const int64_t months = is_timed && row.size() > 2 ? row.interval(2).months : 0;
  Int128 step = is_timed ? direction * kMicrosPerDay : direction;
  if (row.size() > 2) step = is_timed ? micros_of(row.interval(2)) : row.integer(2);
  if (step % unit != 0 || (months != 0 && step != 0)) throw_unsupported("a sequence with such a step");
  step /= unit;
  if (start != stop && (step + months) * direction <= 0)
    return row.fail("the step of a sequence must lead from its start to its end");
  if (months == 0 && step != 0 && (Int128{stop} - start) / step > kMostElements)
    return row.fail("the sequence is too long");
  const int64_t per_day = unit == 1 ? kMicrosPerDay : 1;
  Elements elements;
  for (int64_t i = 0; i == 0 || start != stop; ++i) {
    Int128 next = start + (step * i);
    if (months != 0) {
      const int64_t day = floor_div(start, per_day);
      next += Int128{plus_months(day, months * i) - day} * per_day;
    }
    if ((next - stop) * direction > 0) break;
    elements.push_back(Datum::Numeric(row.type(0), static_cast<int64_t>(next)));
  }
  set_elements(row, std::move(elements));
}

/// The position for DuckDB, of an index from 1 or from the end. The arguments are that, the array's size, and
/// the lowest index: 0 for a subscript, which cannot count from the end.
void checked_position(KernelRow& row) {
  const int64_t index = row.integer(0);
  const bool is_subscript = row.integer(2) == 0;
  if (!is_subscript && index == 0) throw_invalid("element_at counts from 1, or from -1 at the end");
  if (is_subscript ? index < 0 || index >= row.integer(1) : std::abs(index) > row.integer(1))
    return row.fail(formatted(
        "the index {} is out of bounds for an array of {}; get and try_element_at give NULL instead", index,
        row.integer(1)));
  row.set_integer(is_subscript ? index + 1 : index);
}

constexpr auto kCollectionKernels = std::to_array<Kernel>({
    {"order_key", [](KernelRow& row) { row.set_text(order_key(row.value(0))); }},
    {"position", checked_position},
    {"array_except", keep_distinct<false>},
    {"array_intersect", keep_distinct<true>},
    {"arrays_overlap", arrays_overlap},
    {"arrays_zip", zip_arrays},
    {"sort_array", sort_elements},
    {"array_max", extreme_element<true>},
    {"array_min", extreme_element<false>},
    {"slice", slice_array},
    {"array_insert", insert_element, true},
    {"sequence", make_sequence},
    {"array_position",
     [](KernelRow& row) {
       const Elements elements = elements_at(row, 0);
       const auto found = std::ranges::find(elements, order_key(row.value(1)), order_key);
       row.set_integer(found == elements.end() ? 0 : found - elements.begin() + 1);
     }},
    {"array_remove",
     [](KernelRow& row) {
       Elements elements = elements_at(row, 0);
       std::erase_if(elements, [key = order_key(row.value(1))](const Datum& element) {
         return order_key(element) == key;
       });
       set_elements(row, std::move(elements));
     }},
    {"array_repeat",
     [](KernelRow& row) {
       if (row.is_null(1)) return row.set_null();
       if (row.integer(1) > kMostElements) return row.fail("the array would be too long");
       set_elements(row, Elements(std::max<int64_t>(row.integer(1), 0), row.value(0)));
     },
     true},
});

}  // namespace

std::span<const Kernel> collection_kernels() { return kCollectionKernels; }

}  // namespace bergy::sql::spark
