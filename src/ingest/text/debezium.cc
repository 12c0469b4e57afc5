#include "ingest/text/debezium.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "ingest/text/debezium_values.h"
#include "ingest/text/json_parser.h"

namespace bergy::ingest {
namespace {

const Cell& event_in(const Cell& message) {
  const Cell* payload = message.find("payload");
  return payload != nullptr ? *payload : message;
}

/// The name that an upsert's ordering column has in the rows: `source_lsn`.
std::string debezium_ordering_column(std::string ordering) {
  std::ranges::replace(ordering, '.', '_');
  return ordering;
}

void drop_nulls(Cell& object) {
  std::erase_if(object.items, [](const Cell& member) { return member.kind == Cell::Kind::kNull; });
  for (Cell& member : object.items) drop_nulls(member);
}

/// NULL may stand for a value that was not logged. Taken for a key, it would remove another row.
void visit_old_row(Cell& row, const std::function<void(const Cell&)>& visit) try {
  drop_nulls(row);
  for (Cell& member : row.items) {
    // It may be a filler, which a column of any type must take.
    if (member.kind == Cell::Kind::kString && member.text.empty()) member.kind = Cell::Kind::kUntyped;
  }
  visit(row);
} catch (const CellError& error) {
  throw CellError(
      formatted("in the event's \"before\", {}; without REPLICA IDENTITY FULL it has only the primary key",
                error.what()),
      error.column());
}

struct EventReader {
  std::string ordering;
  std::string ordering_column;
  EventSource& events;

  void operator()(const Cell& message, const std::function<void(const Cell&)>& visit) const {
    const Cell& event = event_in(message);
    const Cell* schema = message.find("schema");
    const Cell* source = event.find("source");
    const auto origin = [&](std::string_view name) {
      return source != nullptr ? text_at(*source, name) : "";
    };
    if (carries_no_row(event) || !events.takes(origin)) return;
    const std::string_view operation = text_at(event, "op");
    if (operation != "c" && operation != "r" && operation != "u" && operation != "d") {
      throw CellError(formatted("the event's \"op\" is {}, and only c, r, u and d can be applied",
                                quote_value(operation)));
    }
    EventValues values;
    Cell position{.name = kPositionColumn};
    values.set_value(position, types::binary(), log_position(origin, operation == "r"));
    if (position.value->as_bytes().empty()) position = {.name = position.name, .declared = position.declared};
    const auto image = [&](std::string_view side, std::string_view action) {
      const Cell* given = event.find(side);
      if (given == nullptr || given->kind != Cell::Kind::kObject)
        throw CellError(formatted("the event has no \"{}\" object", side));
      Cell row{.kind = Cell::Kind::kObject};
      row.items.reserve(given->items.size() + 3);
      row.items = given->items;
      values.decode_members(row, field_schema(schema, side));
      row.items.push_back({.kind = Cell::Kind::kString, .name = kDebeziumOperationColumn, .text = action});
      row.items.push_back(position);
      return row;
    };
    Cell row = image(operation == "d" ? "before" : "after", operation);
    for (const std::string_view column : values.unmarked_arrays) events.add_unmarked_array(column);
    const auto is_ordering = [&](const Cell& member) {
      return equals_ignoring_case(member.name, ordering_column);
    };
    if (operation == "d" && position.value != nullptr && find_path(event, ordering) == nullptr) {
      std::erase_if(row.items, is_ordering);  // It may be a filler, and the position orders the delete.
    } else if (!ordering.empty() && std::ranges::none_of(row.items, is_ordering)) {
      const Cell* value = find_path(event, ordering);
      if (value == nullptr) throw CellError(formatted("neither the row nor the event has {}", ordering));
      row.items.emplace_back(*value).name = ordering_column;
    }
    if (operation == "d") return visit_old_row(row, visit);

    // An update may change the key. So it deletes the old row first; under the same key the new one wins.
    if (const Cell* before = event.find("before");
        operation == "u" && before != nullptr && before->is_nested()) {
      Cell old_row = image("before", kOldRowOperation);
      std::erase_if(old_row.items, is_ordering);
      std::ranges::copy_if(row.items, std::back_inserter(old_row.items), is_ordering);
      old_row.needs_next = true;
      visit_old_row(old_row, visit);
    }
    visit(row);
  }
};

}  // namespace

MessageReader debezium_reader(const ReadOptions& options, EventSource& source) {
  const std::string ordering = options.upsert ? options.upsert->ordering_column : "";
  return EventReader{ordering, debezium_ordering_column(ordering), source};
}

UpsertOptions for_change_events(std::optional<UpsertOptions> upsert) {
  if (!upsert) throw InvalidInputError("Debezium's change events can only be loaded with `options.upsert`");
  upsert->operation_column = kDebeziumOperationColumn;
  upsert->ordering_column = debezium_ordering_column(upsert->ordering_column);
  return std::move(*upsert);
}

bool is_change_event(const Cell& event) {
  return event.find("op") != nullptr && (event.find("after") != nullptr || event.find("before") != nullptr);
}

bool carries_no_row(const Cell& event) {
  const auto has = [&](std::string_view name) { return event.find(name) != nullptr; };
  if (has("op")) return text_at(event, "op") == "m" && has("message");
  return event.kind == Cell::Kind::kNull || (event.items.size() == 1 && has("ts_ms")) ||
         (has("status") && has("id") && has("event_count")) ||
         (has("source") && (has("ddl") || has("tableChanges")));
}

bool are_change_events(const std::vector<std::string>& messages) {
  JsonParser parser;
  for (const std::string& text : messages) {
    try {
      if (text == "null") continue;
      const Cell& event = event_in(parser.parse(text));
      if (!carries_no_row(event)) return is_change_event(event);
    } catch (const CellError&) {
      // A long one is cut short.
      return &text != messages.data() || text.starts_with(R"({"before":)") ||
             text.starts_with(R"({"schema":{"type":"struct")");
    }
  }
  return !messages.empty();
}

}  // namespace bergy::ingest
