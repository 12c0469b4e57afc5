#include "base/shortcuts.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy {
namespace {

/// In the order of the enumeration.
constexpr auto kShortcutNames = std::to_array<std::string_view>({
    "manifest_pruning",     "partition_pruning",
    "file_pruning",         "delete_pruning",
    "run_time_pruning",     "row_group_pruning",
    "bloom_filters",        "whole_file_matches",
    "counts_from_metadata", "extremes_from_metadata",
    "delete_by_filter",     "file_splitting",
    "reader_filters",       "page_reader",
    "page_pruning",         "column_cache",
    "disk_cache",           "top_n_order",
    "partial_counts",       "function_pruning",
    "distinct_counts",      "key_index",
    "single_pass_load",     "box_pruning",
    "variant_fields",       "variant_pruning",
});

/// A bit for each shortcut that is off.
std::atomic<uint64_t>& disabled_shortcuts() {
  static std::atomic<uint64_t> bits = 0;
  return bits;
}

uint64_t shortcut_bits(const std::string& name) {
  if (name == "all") return ~uint64_t{0};
  const auto* found = std::ranges::find(kShortcutNames, name);
  if (found == kShortcutNames.end()) {
    throw InvalidInputError(formatted("there is no shortcut '{}'; there are {}", name, shortcut_names()));
  }
  return uint64_t{1} << (found - kShortcutNames.begin());
}

}  // namespace

bool is_enabled(Shortcut shortcut) {
  return (disabled_shortcuts().load(std::memory_order_relaxed) >> static_cast<int>(shortcut) & 1) == 0;
}

void disable_shortcuts(std::string_view names) {
  uint64_t bits = 0;
  for (const std::string& name : split(trim(names), ',')) bits |= shortcut_bits(to_lower(trim(name)));
  disabled_shortcuts() = bits;
}

std::string shortcut_names() {
  return join(std::vector<std::string>(kShortcutNames.begin(), kShortcutNames.end()), ", ");
}

}  // namespace bergy
