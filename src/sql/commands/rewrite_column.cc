// ALTER COLUMN ... TYPE ... USING: a query reads the table with the new values, and its rows replace the old
// ones in the commit that changes the schema.

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/column_rewrite.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "sql/commands/definitions.h"
#include "sql/commands/write_target.h"
#include "sql/dialect/parser.h"

namespace bergy::sql {
namespace {

/// SQL for `fields`, which are the members of the struct `parent` or else the columns, with `value` in the
/// place that `path` leads to.
std::string values_with(const std::vector<Field>& fields, const std::string& parent,
                        std::span<const Field* const> path, const std::string& value) {
  std::vector<std::string> values;
  for (const Field& field : fields) {
    std::string sql = parent.empty() ? quote_name(field.name)
                                     : formatted("struct_extract({}, {})", parent, quote_string(field.name));
    if (field.id == path.back()->id) {
      sql = formatted("({})", value);
    } else if (field.id == path.front()->id) {
      sql = formatted("CASE WHEN {} IS NOT NULL THEN row({}) END", sql,
                      values_with(field.type.fields(), sql, path.subspan(1), value));
    }
    values.push_back(std::move(sql));
  }
  return join(values, ", ");
}

}  // namespace

Outcome run(Context& context, const RewriteColumn& rewrite) {
  const Identifier name = context.workspace.table_named(rewrite.table);
  if (rewrite.if_exists && !context.workspace.table_exists(name)) return {};
  Transaction& transaction = context.workspace.change(name);
  const WriteTarget target(context, transaction);
  if (target.already_applied()) return target.report({.already_applied = true}, WriteKind::kOverwrite);
  const std::string column = column_path(rewrite.column);
  ColumnRewrite change(transaction, column, rewrite.type, target.options());

  // The schema changes only once the query is planned, so the query reads the old column.
  std::optional<DataWriter> writer;
  const auto open = [&](const QueryShape&) {
    change.change_schema();
    writer.emplace(state_of(transaction), target.options());
    return state_of(transaction).metadata->schema().fields;
  };
  const auto path = path_to_field(target.schema().fields, require_field(target.schema(), column).id);
  const std::string value = context.engine.translate(rewrite.value);
  const std::string values = values_with(target.schema().fields, "", path, value);
  // A WHERE clause refuses the aggregates and `unnest`, with which the query would not give a row for each.
  context.engine.exact_filter(
      formatted("SELECT 1 FROM {} AS {} WHERE ({}) IS NULL", target.sql(), quote_name(name.name), value));
  context.engine.write_to({open, [&](BatchStream rows) { writer->write(std::move(rows)); }},
                          formatted("SELECT {} FROM {} AS {}", values, target.sql(), quote_name(name.name)));
  const WriteResult result = change.finish(writer.value());
  return {
      formatted("altered table {}, and rewrote {}", name.to_string(), count_of(result.rows_inserted, "row")),
      std::nullopt, result.rows_inserted};
}

}  // namespace bergy::sql
