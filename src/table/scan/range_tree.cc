#include "table/scan/range_tree.h"

#include <algorithm>
#include <utility>

#include "bergy/spec/values.h"

namespace bergy::table {
namespace {

// An unknown bound is above nothing, and nothing is above it.
bool is_above(const Value& left, const Value& right) {
  return !left.is_null() && !right.is_null() && std::is_gt(compare(left, right));
}

bool may_share_a_value(const ValueRange& a, const ValueRange& b) {
  return (a.may_have_null && b.may_have_null) || (a.may_have_nan && b.may_have_nan) ||
         (a.may_have_ordinary && b.may_have_ordinary && !is_above(a.lower, b.upper) &&
          !is_above(b.lower, a.upper));
}

bool may_meet(const RangeTree::Entry& entry, const RangeTree::Entry& wanted) {
  return entry.sequence_number >= wanted.sequence_number &&
         std::ranges::equal(entry.keys, wanted.keys, may_share_a_value);
}

void widen(ValueRange& range, const ValueRange& other) {
  range.may_have_null |= other.may_have_null;
  range.may_have_nan |= other.may_have_nan;
  if (!other.may_have_ordinary) return;
  const bool is_first = !std::exchange(range.may_have_ordinary, true);
  if (is_first || other.lower.is_null() || is_above(range.lower, other.lower)) range.lower = other.lower;
  if (is_first || other.upper.is_null() || is_above(other.upper, range.upper)) range.upper = other.upper;
}

// Gives how many entries then lie wholly above the one before them.
size_t sort_by_key(std::vector<RangeTree::Entry>& entries, size_t key) {
  std::ranges::sort(entries, [&](const RangeTree::Entry& a, const RangeTree::Entry& b) {
    const Value& left = a.keys[key].lower;
    const Value& right = b.keys[key].lower;
    return left.is_null() ? !right.is_null() : is_above(right, left);
  });
  size_t gaps = 0;
  for (size_t i = 1; i < entries.size(); ++i)
    gaps += is_above(entries[i].keys[key].lower, entries[i - 1].keys[key].upper) ? 1 : 0;
  return gaps;
}

// Of a key such as (tenant, id), one column may tell the files apart and the other not.
void sort_by_best_key(std::vector<RangeTree::Entry>& entries) {
  std::vector<size_t> gaps;
  for (size_t key = 0; key < entries.front().keys.size(); ++key) gaps.push_back(sort_by_key(entries, key));
  if (gaps.size() > 1)
    sort_by_key(entries, static_cast<size_t>(std::ranges::max_element(gaps) - gaps.begin()));
}

}  // namespace

RangeTree::RangeTree(std::vector<Entry> entries) {
  if (entries.empty()) return;
  sort_by_best_key(entries);
  nodes_.reserve(entries.size());
  for (Entry& entry : entries) nodes_.push_back({.entry = std::move(entry)});
  enclose(nodes_);
}

const RangeTree::Entry& RangeTree::enclose(std::span<Node> nodes) {
  const size_t middle = nodes.size() / 2;
  Entry& hull = nodes[middle].hull;
  hull = nodes[middle].entry;
  for (const std::span<Node> side : {nodes.first(middle), nodes.subspan(middle + 1)}) {
    if (side.empty()) continue;
    const Entry& below = enclose(side);
    hull.sequence_number = std::max(hull.sequence_number, below.sequence_number);
    for (size_t key = 0; key < hull.keys.size(); ++key) widen(hull.keys[key], below.keys[key]);
  }
  return hull;
}

void RangeTree::search(std::span<const Node> nodes, const Entry& wanted, std::vector<size_t>& found) {
  const size_t middle = nodes.size() / 2;
  if (nodes.empty() || !may_meet(nodes[middle].hull, wanted)) return;
  if (may_meet(nodes[middle].entry, wanted)) found.push_back(nodes[middle].entry.index);
  search(nodes.first(middle), wanted, found);
  search(nodes.subspan(middle + 1), wanted, found);
}

void RangeTree::find(Ranges keys, int64_t lowest_sequence_number, std::vector<size_t>& found) const {
  search(nodes_, {std::move(keys), lowest_sequence_number}, found);
}

}  // namespace bergy::table
