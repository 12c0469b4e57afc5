#include "sync/postgres/synchronous_standbys.h"

#include <algorithm>

#include "base/text.h"

namespace bergy::syncing::postgres {
namespace {

constexpr std::string_view kStandbysQuery = R"(
SELECT DISTINCT application_name FROM pg_stat_replication r
WHERE application_name NOT IN ('', current_setting('application_name')) AND NOT EXISTS (
  SELECT FROM pg_replication_slots WHERE active_pid = r.pid AND slot_type = 'logical') ORDER BY 1)";

/// As in `ANY 2 (a, "b c")`, or `a, b` with no rule.
struct StandbyList {
  std::string rule;
  std::vector<std::string> names;
};

StandbyList parse_standby_list(std::string_view setting) {
  StandbyList list{.names = {""}};
  bool is_quoted = false;
  char previous = 0;
  for (const char c : setting) {
    std::string& name = list.names.back();
    if (c == '"') {
      if (!is_quoted && previous == '"') name += c;
      is_quoted = !is_quoted;
    } else if (!is_quoted && c == '(') {
      list.rule = trim(setting.substr(0, setting.find('(')));
      name.clear();
    } else if (!is_quoted && c == ',') {
      list.names.emplace_back();
    } else if (is_quoted || (c != ')' && static_cast<unsigned char>(c) > ' ')) {
      name += c;
    }
    previous = c;
  }
  return list;
}

std::string setting_of(StandbyList list) {
  for (std::string& name : list.names) name = quoted_name(name);
  const std::string names = join(list.names, ", ");
  return list.rule.empty() || names.empty() ? names : formatted("{} ({})", list.rule, names);
}

}  // namespace

void refuse_to_be_synchronous_standby(Connection& connection) {
  const ResultRow session =
      connection
          .run("SELECT current_setting('synchronous_standby_names'), current_setting('application_name')")
          .at(0);
  if (session[0].empty()) return;
  StandbyList list = parse_standby_list(session[0]);
  const bool has_wildcard = std::erase(list.names, "*") > 0;
  const bool has_our_name = std::erase_if(list.names, [&](const std::string& name) {
                              return equals_ignoring_case(name, session[1]);
                            }) > 0;
  if (!has_wildcard && !has_our_name) return;

  if (has_wildcard) {
    for (const ResultRow& standby : connection.run(std::string(kStandbysQuery))) {
      if (std::ranges::count(list.names, standby[0]) == 0) list.names.push_back(standby[0]);
    }
    // An empty list would turn synchronous replication off.
    if (list.names.empty()) list.names.emplace_back("STANDBY_NAME");
  }
  throw InvalidInputError(formatted(
      "the server's synchronous_standby_names matches the sync's application_name '{}', so commits could "
      "wait "
      "for the sync in place of a standby. {} run this, and reload the configuration: ALTER SYSTEM SET "
      "synchronous_standby_names = {}",
      session[1],
      has_wildcard ? "With all your standbys' names in the list,"
                   : "Give the URL another application_name; or",
      quoted_text(setting_of(std::move(list)))));
}

}  // namespace bergy::syncing::postgres
