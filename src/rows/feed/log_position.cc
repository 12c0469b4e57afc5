#include "rows/feed/log_position.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "base/bytes/byte_order.h"
#include "base/text.h"

namespace bergy {
namespace {

using Place = std::vector<uint64_t>;

constexpr int kHexadecimal = 16;
constexpr std::array<std::string_view, 5> kConnectors{"postgresql", "mysql", "mariadb", "oracle",
                                                      "sqlserver"};

/// Of text such as `mysql-bin.000003` or `00000025:00000d98:00a2`.
Place numbers_in(std::string_view text, int base = 10) {
  Place numbers;
  numbers.reserve(text.empty() ? 0 : 4);
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); next < end;) {
    uint64_t number = 0;
    const auto [after, error] = std::from_chars(next, end, number, base);
    if (error == std::errc()) numbers.push_back(number);
    next = std::max(after, next + 1);
  }
  return numbers;
}

uint64_t last_number(std::string_view text) {
  const Place numbers = numbers_in(text);
  return numbers.empty() ? 0 : numbers.back();
}

/// `lsn` is where a change was written, which may be long before its commit. `sequence` has the place of the
/// commit before its own, if the connector has seen one, and then that lsn.
Place postgresql_place(const EventOrigin& origin, bool is_snapshot) {
  const Place sequence = numbers_in(origin("sequence"));
  const uint64_t lsn = sequence.empty() ? last_number(origin("lsn")) : sequence.back();
  if (sequence.size() == 2) return {sequence[0], lsn};
  if (lsn == 0) return {};
  return {sequence.empty() || is_snapshot ? lsn : kAfterSnapshot, lsn};
}

/// The binary log has whole transactions, in the order of their commits.
Place mysql_place(const EventOrigin& origin) {
  constexpr int kPositionBits = 40;
  const uint64_t file = last_number(origin("file"));
  if (file == 0) return {};
  return {(file << kPositionBits) | last_number(origin("pos")), last_number(origin("row")) + 1};
}

/// The changes of one transaction may share an `scn`. Only LogMiner gives the other fields.
Place oracle_place(const EventOrigin& origin) {
  const uint64_t scn = last_number(origin("scn"));
  if (scn == 0) return {};
  Place place{std::max(last_number(origin("commit_scn")), scn), scn, last_number(origin("txSeq"))};
  std::ranges::copy(numbers_in(origin("rs_id"), kHexadecimal), std::back_inserter(place));
  place.push_back(last_number(origin("ssn")));
  return place;
}

Place sql_server_place(const EventOrigin& origin) {
  const Place commit = numbers_in(origin("commit_lsn"), kHexadecimal);
  if (commit.size() != 3) return {};
  Place place{(commit[0] << 32) | commit[1], commit[2]};
  std::ranges::copy(numbers_in(origin("change_lsn"), kHexadecimal), std::back_inserter(place));
  place.push_back(last_number(origin("event_serial_no")));
  return place;
}

}  // namespace

std::string log_position(const EventOrigin& origin, bool is_snapshot) {
  const std::string_view connector = origin("connector");
  Place place;
  const auto may_be = [&](std::string_view name) {
    return place.empty() && (connector == name || connector.empty());
  };
  if (may_be("postgresql")) place = postgresql_place(origin, is_snapshot);
  if (may_be("mysql") || may_be("mariadb")) place = mysql_place(origin);
  if (may_be("oracle")) place = oracle_place(origin);
  if (may_be("sqlserver")) place = sql_server_place(origin);
  const int64_t time_ms = parse_integer(origin("ts_ms")).value_or(0);
  if (!place.empty()) {
    // Changes that are streamed from the same place come after the snapshot's rows.
    if (is_snapshot) place = {place[0], 0};
  } else if (is_snapshot && std::ranges::count(kConnectors, connector) > 0) {
    place = {0, 0, static_cast<uint64_t>(time_ms)};
  } else {
    return {};
  }

  std::string bytes;
  bytes.reserve((place.size() + 1) * sizeof(uint64_t));
  for (const uint64_t number : place) append_little_endian(bytes, __builtin_bswap64(number));
  append_little_endian(bytes, time_ms);
  return bytes;
}

bool has_no_place(std::string_view position) {
  return position.find_first_not_of('\0') >= 2 * sizeof(uint64_t);
}

}  // namespace bergy
