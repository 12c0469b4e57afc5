#include "ingest/feed.h"

#include <algorithm>
#include <map>

#include "base/formatted.h"
#include "bergy/engine/change_events.h"
#include "ingest/names.h"
#include "ingest/new_fields.h"

namespace bergy::ingest {
namespace {

struct FeedCheck {
  /// The table's, and the column of operations.
  std::vector<Field> fields;
  size_t operation_column = 0;
  std::map<std::string, std::optional<size_t>, std::less<>> positions;

  void operator()(const Cell& row) {
    if (row.needs_next) return;
    const Cell* operation = row.find(fields[operation_column].name);
    for (auto cell = row.items.begin(); operation == nullptr && cell != row.items.end(); ++cell) {
      if (position_of(*cell) == operation_column) operation = &*cell;
    }
    if (operation == nullptr || operation->kind == Cell::Kind::kNull) return;
    const std::optional<bool> deletes = operation_deletes(operation->text);
    if (!deletes) {
      throw CellError(
          formatted("{} is no operation; it must be {}", quote_value(operation->text), kOperationNames),
          fields[operation_column].name);
    }
    for (const Cell& cell : row.items) {
      if (*deletes || cell.kind != Cell::Kind::kNull || cell.is_unchanged) continue;
      if (const std::optional<size_t> position = position_of(cell); position && fields[*position].required)
        throw CellError("the column is required, and this row has no value for it", fields[*position].name);
    }
  }

  std::optional<size_t> position_of(const Cell& cell) {
    const auto known = positions.find(cell.name);
    if (known != positions.end()) return known->second;
    return positions.emplace(cell.name, find_field(fields, cell.name)).first->second;
  }
};

}  // namespace

void require_keys(TableDefinition& definition, const Identifier& table, const UpsertOptions& upsert) {
  if (upsert.keys.empty()) {
    throw InvalidInputError(
        formatted("there is no table {}; to create it, say with `options.key` which columns identify a row",
                  table.to_string()));
  }
  for (const std::string& key : upsert.keys) {
    const std::optional<size_t> index = find_field(definition.schema.fields, key);
    if (!index)
      throw InvalidInputError(formatted("`options.key` names the column {}, which the input lacks", key));
    definition.schema.fields[*index].required = true;
    definition.identifier_fields.push_back(definition.schema.fields[*index].name);
  }
}

UpsertOptions with_names_of(const Schema& schema, UpsertOptions upsert) {
  const auto respell = [&](std::string& name) {
    if (name.empty() || schema.find(name) != nullptr) return;
    if (const std::optional<size_t> index = find_field(schema.fields, name))
      name = schema.fields[*index].name;
  };
  std::ranges::for_each(upsert.keys, respell);
  respell(upsert.operation_column);
  respell(upsert.ordering_column);
  return upsert;
}

std::vector<Field> without_steering_fields(std::vector<Field> fields, const UpsertOptions& upsert) {
  if (upsert.operation_column.empty()) return fields;
  std::erase_if(
      fields, [](const Field& field) { return field.name == kPositionColumn || field.name == kGapsColumn; });
  return without_names(fields, names_of(fields), {upsert.operation_column});
}

Schema feed_schema(const Schema& table, const UpsertOptions& upsert, bool has_events,
                   const std::function<std::vector<Field>()>& input_fields) {
  Schema schema = table;
  schema.identifier_field_ids = upsert_key_ids(table, upsert);
  if (const std::string& name = upsert.ordering_column; !name.empty() && !find_field(schema.fields, name)) {
    const std::vector<Field> given = input_fields();
    const std::optional<size_t> index = find_field(given, name);
    schema.fields.push_back(
        {.name = name, .type = index ? given[*index].type : types::int64(), .required = true});
  }
  if (const std::string& name = upsert.operation_column; !name.empty()) {
    // A row that deletes has only its key.
    for (Field& field : schema.fields) {
      field.required =
          field.required && (field.id == 0 || std::ranges::count(schema.identifier_field_ids, field.id) > 0);
    }
    add_fields(schema.fields, {{.name = name, .type = types::string(), .required = true}});
  }
  if (has_events) schema.fields.push_back({.name = std::string(kPositionColumn), .type = types::binary()});
  schema.fields.push_back(gaps_field());
  return schema;
}

RowCheck feed_check(const Schema& table, const UpsertOptions& upsert) {
  if (upsert.operation_column.empty()) return nullptr;
  std::vector<Field> fields = table.fields;
  add_fields(fields, {{.name = upsert.operation_column, .type = types::string()}});
  return FeedCheck{fields, find_field(fields, upsert.operation_column).value()};
}

}  // namespace bergy::ingest
