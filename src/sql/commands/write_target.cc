#include "sql/commands/write_target.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "sql/dialect/parser.h"

namespace bergy::sql {
namespace {

TablePath writable_path(Workspace& workspace, const Name& name) {
  std::optional<TablePath> path = workspace.find_path(name);
  if (!path) workspace.throw_no_such_table(name);
  if (!path->suffix.empty() && !path->after("branch_")) {
    throw InvalidInputError(
        formatted("cannot write to {0}.{1}; only to {0} or to a branch, as in {0}.branch_NAME",
                  path->table.to_string(), path->suffix));
  }
  return std::move(*path);
}

std::string describe(const WriteResult& result, WriteKind kind, const std::string& table) {
  const std::string inserted = count_of(result.rows_inserted, "row");
  const std::string deleted = count_of(result.rows_deleted, "row");
  switch (kind) {
    case WriteKind::kInsert: return formatted("inserted {} into {}", inserted, table);
    case WriteKind::kOverwrite: return formatted("replaced {} of {} with {}", deleted, table, inserted);
    case WriteKind::kDelete: return formatted("deleted {} from {}", deleted, table);
    case WriteKind::kUpdate:
      return formatted("updated {} in {}", count_of(result.rows_updated, "row"), table);
    case WriteKind::kMerge: break;
  }
  return formatted("merged into {}: {} inserted, {} updated, {} deleted", table, result.rows_inserted,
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
      transaction_(transaction),
      table_(state_of(transaction)),
      options_(context.engine.with_resources(
          context.workspace.settings().write_options(table_, branch, context.statement))) {
  context.engine.store_into(schema());
}

const Field& WriteTarget::column(const std::string& name) const {
  for (const Field& field : schema().fields) {
    if (equals_ignoring_case(field.name, name)) return field;
  }
  require_field(schema(), name);  // For its error, which has a suggestion.
  throw InvalidInputError(formatted("{} is a field of a struct, not a column of {}", name, table_.name));
}

std::string WriteTarget::sql() const {
  return Engine::table_sql(name_of(transaction_), options_.branch.empty() ? "" : "branch_" + options_.branch);
}

Filter WriteTarget::partition_filter(const std::vector<SetClause>& values) const {
  std::vector<Filter> tests;
  for (const SetClause& clause : values) {
    const Field& field = column(column_path(clause.column));
    const Value value = context_.engine.evaluate_exactly(clause.value, field);
    tests.push_back(value.is_null() ? Filter::test(Op::kIsNull, field)
                                    : Filter::test(Op::kIn, field, {value}));
  }
  return Filter::all_of(std::move(tests));
}

std::optional<Filter> WriteTarget::exact_filter(Tokens condition, const std::string& alias) const {
  if (condition.empty()) return Filter();
  return context_.engine.exact_filter(formatted("SELECT 1 FROM {} {} WHERE ({})", sql(),
                                                alias.empty() ? "" : "AS " + quote_name(alias),
                                                context_.engine.translate(condition)));
}

bool WriteTarget::already_applied() const { return bergy::already_applied(transaction_, options_); }

Outcome WriteTarget::report(const WriteResult& result, WriteKind kind) const {
  const std::string name =
      options_.branch.empty() ? table_.name : formatted("branch {} of {}", options_.branch, table_.name);
  if (result.already_applied) {
    return {formatted("nothing written: {} already has a commit with the idempotency key '{}'", name,
                      options_.idempotency_key)};
  }
  const std::string message = describe(result, kind, name);
  return {
      options_.wap_id.empty() ? message : formatted("{}, staged as '{}'", message, options_.wap_id),
      std::nullopt,
      result.rows_inserted + result.rows_updated + (kind == WriteKind::kOverwrite ? 0 : result.rows_deleted)};
}

}  // namespace bergy::sql
