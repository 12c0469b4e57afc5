// Runs create_changelog_view, which shows a table's changes as they are, as updates, or netted.
#include <ranges>
#include <set>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/planning.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "sql/commands/procedure.h"

namespace bergy::sql {
namespace {

/// The id of the snapshot that was current at `time`, as SQL; nothing if the table had none yet.
std::optional<std::string> current_at(const TableState& table, const std::string& option,
                                      const std::string& time) {
  const std::optional<int64_t> ms = parse_integer(time);
  if (!ms) throw InvalidInputError(formatted("{} takes milliseconds since 1970, not '{}'", option, time));
  const std::optional<int64_t> id = snapshot_id_at(table, *ms);
  return id ? std::optional(quote_string(std::to_string(*id))) : std::nullopt;
}

std::string pairing_arguments(const Arguments& arguments) {
  const Value& named = arguments["identifier_columns"];
  std::vector<std::string> keys;
  for (const Value& key : named.is_null() ? Value::List() : named.as_list())
    keys.push_back(quote_string(key.is_null() ? "" : key.as_bytes()));
  const Value& asked = arguments["compute_updates"];
  return formatted("compute_updates = {}, identifier_columns = [{}], net_changes = {}",
                   asked.is_null() ? !named.is_null() : asked.as_bool(), join(keys, ", "),
                   arguments["net_changes"] == Value(true));
}

/// The changes in the range that the options ask for, as a query.
std::string changes_in_range(const Arguments& arguments) {
  Properties range{{"start-snapshot-id", "NULL"}, {"end-snapshot-id", "NULL"}};
  std::set<std::string> sides;
  bool is_empty = false;
  if (const Value& options = arguments["options"]; !options.is_null()) {
    for (const Value& option : options.as_list()) {
      const std::string& key = option.as_list()[0].as_bytes();
      const bool is_time = key == "start-timestamp" || key == "end-timestamp";
      if (!is_time && !range.contains(key)) {
        throw UnsupportedError(
            formatted("there is no option {}; there are start-snapshot-id, end-snapshot-id, "
                      "start-timestamp and end-timestamp",
                      key));
      }
      const Value& value = option.as_list()[1];
      if (value.is_null()) continue;
      const std::string side = key.substr(0, key.find('-'));
      std::string& bound = range[side + "-snapshot-id"];
      if (!sides.insert(side).second)
        throw InvalidInputError(formatted("give {0}-snapshot-id or {0}-timestamp, not both", side));
      const std::optional<std::string> snapshot =
          is_time ? current_at(arguments.state(), key, value.as_bytes()) : quote_string(value.as_bytes());
      bound = snapshot.value_or("NULL");
      is_empty = is_empty || (!snapshot && side == "end");
    }
  }
  const Identifier table = arguments.table();
  return formatted("FROM iceberg_changes({}, {}, {}, {}){}",
                   quote_string(display_name(table.parent.levels) + "." + display_name(table.name)),
                   range["start-snapshot-id"], range["end-snapshot-id"], pairing_arguments(arguments),
                   is_empty ? " LIMIT 0" : "");
}

}  // namespace

Rows create_changelog_view(const Arguments& arguments) {
  const Identifier table = arguments.table();
  const std::string query = changes_in_range(arguments);

  const Value& given = arguments["changelog_view"];
  const std::string view = given.is_null() ? table.name + "_changes" : given.as_bytes();
  arguments.context().engine.run(formatted("CREATE OR REPLACE TEMP VIEW {} AS {}", quote_name(view), query));
  return {{view}};
}

}  // namespace bergy::sql
