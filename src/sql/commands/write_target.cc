#include "sql/commands/write_target.h"

#include <format>

#include "api/access.h"
#include "bergy/error.h"
#include "format/schema.h"
#include "format/text.h"
#include "rows/write/append.h"
#include "sql/dialect/parser.h"

namespace bergy::sql {
namespace {

TablePath writable_path(Workspace& workspace, const Name& name) {
  std::optional<TablePath> path = workspace.find_path(name);
  if (!path) workspace.throw_no_such_table(name);
  if (!path->suffix.empty() && !path->after("branch_")) {
    throw InvalidInputError(
        std::format("cannot write to {0}.{1}; only to {0} or to a branch, as in {0}.branch_NAME",
                    path->table.to_string(), path->suffix));
  }
  return std::move(*path);
}

std::string describe(const WriteResult& result, WriteKind kind, const std::string& table) {
  const std::string inserted = count_of(result.rows_inserted, "row");
  const std::string deleted = count_of(result.rows_deleted, "row");
  switch (kind) {
    case WriteKind::kInsert: return std::format("inserted {} into {}", inserted, table);
    case WriteKind::kOverwrite: return std::format("replaced {} of {} with {}", deleted, table, inserted);
    case WriteKind::kDelete: return std::format("deleted {} from {}", deleted, table);
    case WriteKind::kUpdate:
      return std::format("updated {} in {}", count_of(result.rows_updated, "row"), table);
    case WriteKind::kMerge: break;
  }
  return std::format("merged into {}: {} inserted, {} updated, {} deleted", table, result.rows_inserted,
                     result.rows_updated, result.rows_deleted);
}

}  // namespace

WriteTarget::WriteTarget(Context& context, const Name& name)
    : WriteTarget(context, writable_path(context.workspace, name)) {}

WriteTarget::WriteTarget(Context& context, Transaction& created) : WriteTarget(context, created, "") {}

WriteTarget::WriteTarget(Context& context, const TablePath& path)
    : WriteTarget(context, context.workspace.change(path.table), path.after("branch_").value_or("")) {}

WriteTarget::WriteTarget(Context& context, Transaction& transaction, const std::string& branch)
    : context_(context),
      transaction_(api::internal(transaction)),
      table_(transaction_.state()),
      options_(context.engine.with_resources(
          context.workspace.settings().write_options(table_, branch, context.statement))) {
  context.engine.store_into(schema());
}

const Field& WriteTarget::column(const std::string& name) const {
  for (const Field& field : schema().fields) {
    if (format::equals_ignoring_case(field.name, name)) return field;
  }
  format::require_field(schema(), name);  // For its error, which has a suggestion.
  throw InvalidInputError(std::format("{} is a field of a struct, not a column of {}", name, table_.name));
}

std::string WriteTarget::sql() const {
  return Engine::table_sql(transaction_.name(), options_.branch.empty() ? "" : "branch_" + options_.branch);
}

format::Filter WriteTarget::partition_filter(const std::vector<SetClause>& values) const {
  std::vector<format::Filter> tests;
  for (const SetClause& clause : values) {
    const Field& field = column(column_path(clause.column));
    const Value value = context_.engine.evaluate_exactly(clause.value, field);
    tests.push_back(value.is_null() ? format::Filter::test(format::Op::kIsNull, field)
                                    : format::Filter::test(format::Op::kIn, field, {value}));
  }
  return format::Filter::all_of(std::move(tests));
}

std::optional<format::Filter> WriteTarget::exact_filter(Tokens condition, const std::string& alias) const {
  if (condition.empty()) return format::Filter();
  return context_.engine.exact_filter(std::format("SELECT 1 FROM {} {} WHERE ({})", sql(),
                                                  alias.empty() ? "" : "AS " + quote_name(alias),
                                                  context_.engine.translate(condition)));
}

bool WriteTarget::already_applied() const { return rows::already_applied(transaction_, options_); }

Outcome WriteTarget::report(const WriteResult& result, WriteKind kind) const {
  const std::string name =
      options_.branch.empty() ? table_.name : std::format("branch {} of {}", options_.branch, table_.name);
  if (result.already_applied) {
    return {std::format("nothing written: {} already has a commit with the idempotency key '{}'", name,
                        options_.idempotency_key)};
  }
  const std::string message = describe(result, kind, name);
  return {
      options_.wap_id.empty() ? message : std::format("{}, staged as '{}'", message, options_.wap_id),
      std::nullopt,
      result.rows_inserted + result.rows_updated + (kind == WriteKind::kOverwrite ? 0 : result.rows_deleted)};
}

}  // namespace bergy::sql
