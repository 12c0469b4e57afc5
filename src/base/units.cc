#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/formatted.h"
#include "base/text.h"

namespace bergy {
namespace {

struct DurationUnit {
  std::string_view letters;
  std::string_view word;
  std::string_view shown;
  int64_t milliseconds;
};

constexpr auto kDurationUnits = std::to_array<DurationUnit>({{"d", "day", "d", 86'400'000},
                                                             {"h", "hour", "h", 3'600'000},
                                                             {"m", "minute", "min", 60'000},
                                                             {"s", "second", "s", 1000},
                                                             {"ms", "millisecond", "ms", 1}});

}  // namespace

std::optional<int64_t> parse_size(std::string_view text) {
  constexpr double kMost = 1e18;
  double number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const std::string unit = to_lower(trim({end, text.data() + text.size()}));

  const size_t power = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
  double bytes = unit.empty() || unit == "b" ? number : 0;
  if (power != std::string_view::npos) {
    const std::string_view ending = std::string_view(unit).substr(1);
    if (ending.empty() || ending == "b" || ending == "ib") {
      bytes = number * std::pow(ending == "ib" ? 1024 : 1000, static_cast<double>(power + 1));
    }
  }
  if (std::isnan(bytes) || bytes <= 0 || bytes > kMost) return std::nullopt;
  return static_cast<int64_t>(bytes);
}

std::string describe_size(int64_t bytes) {
  constexpr std::array kUnits{"kB", "MB", "GB", "TB", "PB"};
  if (bytes < 1000) return formatted("{} B", bytes);
  double size = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  for (; size >= 999.95 && unit + 1 < kUnits.size(); ++unit) size /= 1000;
  return formatted("{:.1f} {}", size, kUnits[unit]);
}

std::optional<int64_t> parse_duration_ms(std::string_view text) {
  constexpr int64_t kLongestMs = int64_t{365'000} * 86'400'000;
  text = trim(text);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const std::optional<int64_t> count = parse_integer(text.substr(0, digits));
  const std::string_view name = trim(text.substr(digits));
  for (const DurationUnit& unit : kDurationUnits) {
    if (name != unit.letters && name != unit.word && name != formatted("{}s", unit.word)) continue;
    if (count && *count <= kLongestMs / unit.milliseconds) return *count * unit.milliseconds;
  }
  return std::nullopt;
}

std::string describe_duration(int64_t milliseconds) {
  const auto* unit =
      std::find_if(kDurationUnits.begin(), kDurationUnits.end() - 1,
                   [&](const DurationUnit& each) { return milliseconds >= 2 * each.milliseconds; });
  return formatted("{} {}", milliseconds / unit->milliseconds, unit->shown);
}

}  // namespace bergy
