#include "sync/postgres/rows/binary_values.h"

#include "base/time/calendar.h"

namespace bergy::syncing::postgres {
namespace {

constexpr auto kPowersOfTen = [] {
  std::array<Int128, 39> powers{1};
  for (size_t exponent = 1; exponent < powers.size(); ++exponent)
    powers[exponent] = powers[exponent - 1] * 10;
  return powers;
}();

/// Its digits come in groups of four.
struct Numeric {
  explicit Numeric(std::string_view bytes)
      : groups(bytes),
        count(groups.number<uint16_t>()),
        weight(groups.number<int16_t>()),
        sign(groups.number<uint16_t>()),
        scale(groups.number<uint16_t>()) {}

  bool is_negative() const { return sign == 0x4000; }
  bool is_finite() const { return sign == 0 || is_negative(); }
  const char* special_name() const {
    if (sign == 0xD000) return "Infinity";
    return sign == 0xF000 ? "-Infinity" : "NaN";
  }

  WireReader groups;
  int count;
  /// The first group counts 10,000 to this power.
  int weight;
  uint16_t sign;
  int scale;
};

}  // namespace

Int128 decimal_of(std::string_view numeric, int precision, int scale) {
  Numeric number(numeric);
  const auto misfit = [&] {
    return MisfitError(formatted("{} is no decimal({}, {})", numeric_text(numeric), precision, scale));
  };
  if (!number.is_finite()) throw misfit();
  Int128 unscaled = 0;
  for (int index = 0; index < number.count; ++index) {
    int group = number.groups.number<uint16_t>();
    if (group == 0) continue;
    int exponent = (4 * (number.weight - index)) + scale;
    for (; exponent < 0; ++exponent, group /= 10) {
      if (group % 10 != 0) throw misfit();
    }
    if (exponent >= precision || group >= kPowersOfTen[precision - exponent]) throw misfit();
    unscaled += group * kPowersOfTen[exponent];
  }
  return number.is_negative() ? -unscaled : unscaled;
}

std::string numeric_text(std::string_view numeric) {
  Numeric number(numeric);
  if (!number.is_finite()) return number.special_name();
  std::string text;
  const auto append_group = [&](int index) {
    const int group = index >= 0 && index < number.count ? number.groups.number<uint16_t>() : 0;
    for (const int unit : {1000, 100, 10, 1}) text += static_cast<char>('0' + (group / unit % 10));
  };
  int index = std::min(0, number.weight + 1);
  for (; index <= number.weight; ++index) append_group(index);
  text.erase(0, text.find_first_not_of('0'));
  if (text.empty()) text = "0";
  if (number.scale > 0) {
    const size_t end = text.size() + 1 + number.scale;
    for (text += '.'; text.size() < end; ++index) append_group(index);
    text.resize(end);
  }
  return number.is_negative() ? "-" + text : text;
}

std::string interval_text(std::string_view interval) {
  constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
  WireReader reader(interval);
  const auto micros = reader.number<int64_t>();
  const auto days = reader.number<int32_t>();
  const auto months = reader.number<int32_t>();
  if (micros == INT64_MAX && days == INT32_MAX && months == INT32_MAX) return "infinity";
  if (micros == INT64_MIN && days == INT32_MIN && months == INT32_MIN) return "-infinity";
  if (micros == 0 && days == 0 && months == 0) return "PT0S";

  std::string text = "P";
  const auto append_part = [&](int64_t count, char unit) {
    if (count != 0) text += std::to_string(count) + unit;
  };
  append_part(months / 12, 'Y');
  append_part(months % 12, 'M');
  append_part(days, 'D');
  if (micros != 0) text += 'T';
  append_part(micros / kMicrosPerHour, 'H');
  append_part(micros % kMicrosPerHour / kMicrosPerMinute, 'M');
  if (const int64_t rest = std::abs(micros % kMicrosPerMinute); rest != 0) {
    text += formatted("{}{}.{:06}", micros < 0 ? "-" : "", rest / kMicrosPerSecond, rest % kMicrosPerSecond);
    text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
    text += 'S';
  }
  return text;
}

int32_t date_of(std::string_view date) {
  const auto days = WireReader(date).number<int32_t>();
  if (days == INT32_MAX) return INT32_MAX;
  if (days == INT32_MIN) return -INT32_MAX;
  if (days >= INT32_MAX - kEpochDays) throw MisfitError("the date is too far in the future");
  return days + kEpochDays;
}

int64_t timestamp_of(std::string_view timestamp) {
  const auto micros = WireReader(timestamp).number<int64_t>();
  if (micros == INT64_MAX) return INT64_MAX;
  if (micros == INT64_MIN) return -INT64_MAX;
  if (micros >= INT64_MAX - kEpochMicros) throw MisfitError("Iceberg's timestamps end in the year 294247");
  return micros + kEpochMicros;
}

int64_t time_of(std::string_view time) {
  const auto micros = WireReader(time).number<int64_t>();
  if (micros >= kMicrosPerDay) throw MisfitError("24:00:00 is no time of day in Iceberg");
  return micros;
}

int32_t read_array_header(WireReader& array) {
  const auto dimensions = array.number<int32_t>();
  array.bytes(sizeof(int32_t) + sizeof(Oid));  // Whether it has NULLs, and the elements' type.
  if (dimensions == 0) return 0;
  if (dimensions != 1) throw MisfitError(formatted("an array of {} dimensions is no list", dimensions));
  const auto count = array.number<int32_t>();
  if (const auto first = array.number<int32_t>(); first != 1)
    throw MisfitError(formatted("an array whose first index is {} is no list", first));
  return count;
}

}  // namespace bergy::syncing::postgres
