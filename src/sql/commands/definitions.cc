#include "sql/commands/definitions.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "sql/dialect/type_names.h"
#include "sql/session/views.h"
#include "sql/spark/syntax/string_literals.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

std::string path_sql(const Schema& schema, const std::string& column) {
  const Field* field = schema.find(column);
  if (field == nullptr) return display_name(column);
  Name name;
  for (const Field* part : path_to_field(schema.fields, field->id)) name.push_back(part->name);
  return display_name(name);
}

std::string name_sql(const Identifier& table) {
  return display_name(table.parent.levels) + "." + display_name(table.name);
}

std::string literal(const Value& value, const Type& type) {
  if (type.kind() == TypeKind::kBinary || type.kind() == TypeKind::kFixed) {
    return formatted("X'{}'", to_hex(value.as_bytes()));
  }
  if (type.is_nested()) {
    // DuckDB prints such a time in UTC, but leaves out the offset.
    return duckdb::StringUtil::Replace(to_duckdb(value, type).ToSQLString(), "'::TIMESTAMPTZ_NS",
                                       "+00'::TIMESTAMPTZ_NS");
  }
  const std::string text = to_text(value, type);
  const bool is_bare =
      value.is_bool() || value.is_decimal() || type == types::int32() || type == types::int64();
  return is_bare ? text : quote_string(text);
}

std::string column_sql(const Field& field, Dialect dialect) {
  std::string sql = display_name(field.name) + " " + type_name(field.type, dialect);
  if (field.required) sql += " NOT NULL";
  if (!field.write_default.is_null()) sql += " DEFAULT " + literal(field.write_default, field.type);
  if (!field.doc.empty()) sql += " COMMENT " + quote_string(field.doc);
  return sql;
}

std::string with_quotes_of(Dialect dialect, const std::string& sql) {
  return dialect == Dialect::kSpark ? spark::text_for_spark(tokenize(sql)) : sql;
}

/// The COMMENT and TBLPROPERTIES clauses.
std::string properties_sql(const Properties& properties) {
  std::string sql;
  std::vector<std::string> entries;
  for (const auto& [key, value] : properties) {
    if (key == "comment") {
      sql = "\nCOMMENT " + quote_string(value);
    } else {
      entries.push_back(formatted("{} = {}", quote_string(key), quote_string(value)));
    }
  }
  return entries.empty() ? sql : formatted("{}\nTBLPROPERTIES (\n  {})", sql, join(entries, ",\n  "));
}

template <typename Term>
std::string terms_sql(std::string_view clause, const std::vector<Term>& terms, const Schema& schema) {
  std::vector<std::string> items;
  for (const Term& term : terms) items.push_back(to_sql(term, schema));
  return items.empty() ? "" : formatted("\n{} ({})", clause, join(items, ", "));
}

}  // namespace

std::string create_statement(const Identifier& name, const TableMetadata& metadata, Dialect dialect) {
  const TableDefinition definition = definition_of(metadata);
  const Schema& schema = definition.schema;
  std::vector<std::string> columns;
  for (const Field& field : schema.fields) columns.push_back(column_sql(field, dialect));
  std::string sql =
      formatted("CREATE TABLE {} (\n  {})\nUSING iceberg{}{}\nLOCATION {}{}", name_sql(name),
                join(columns, ",\n  "), terms_sql("PARTITIONED BY", definition.partition_by, schema),
                terms_sql("SORTED BY", definition.sort_by, schema), quote_string(definition.location),
                properties_sql(definition.properties));
  std::vector<std::string> keys;
  for (const int32_t id : schema.identifier_field_ids)
    keys.push_back(path_sql(schema, full_name(schema, id)));
  if (!keys.empty())
    sql += formatted(";\nALTER TABLE {} SET IDENTIFIER FIELDS {}", name_sql(name), join(keys, ", "));
  return with_quotes_of(dialect, sql);
}

std::string create_statement(const Identifier& name, const ViewDefinition& view, Dialect dialect) {
  std::vector<std::string> columns;
  for (const Field& field : view.schema.fields) {
    columns.push_back(display_name(field.name) +
                      (field.doc.empty() ? "" : " COMMENT " + quote_string(field.doc)));
  }
  const std::string head = formatted("CREATE VIEW {} ({}){}", name_sql(name), join(columns, ", "),
                                     properties_sql(visible_properties(view)));
  return formatted("{}\nAS {}", with_quotes_of(dialect, head), closest_query(view).sql);
}

std::string to_sql(const PartitionTerm& term, const Schema& schema) {
  const std::string sql = describe_transform(term.transform, path_sql(schema, term.column));
  return term.name.empty() ? sql : sql + " AS " + display_name(term.name);
}

std::string to_sql(const SortTerm& term, const Schema& schema) {
  return formatted("{} {} NULLS {}", describe_transform(term.transform, path_sql(schema, term.column)),
                   term.descending ? "DESC" : "ASC", term.nulls_first ? "FIRST" : "LAST");
}

}  // namespace bergy::sql
