#include "sql/commands/write_target.h"

#include "base/formatted.h"
#include "base/properties.h"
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

WriteOptions options_for(Context& context, const TableState& table, const std::string& branch) {
  Settings& settings = context.workspace.settings();
  // The settings count each write as a step of their idempotency key, which an explained one is not.
  if (context.only_explains) return Settings(settings).write_options(table, branch, context.statement);
  return settings.write_options(table, branch, context.statement);
}

struct PlanText final : ResultHandler {
  void begin(const std::vector<ResultColumn>& /*columns*/) override {}
  void rows(std::vector<Row> /*rows*/) override {}
  void plan(const std::string& lines) override { text += lines; }

  std::string text;
};

}  // namespace

Outcome run(Context& context, const ExplainWrite& explain) {
  Context explained{.workspace = context.workspace, .engine = context.engine, .only_explains = true};
  // As an idempotency key knows the step: without the word EXPLAIN.
  const std::vector<Token> tokens = tokenize(context.statement);
  explained.statement = source_text(Tokens(tokens).subspan(1));
  return std::visit([&](const auto& write) { return run(explained, write); }, explain.write);
}

Outcome explanation(Engine& engine, const std::vector<std::string>& lines, const std::string& query) {
  PlanText plan;
  for (const std::string& line : lines) plan.text += line.empty() ? "" : line + '\n';
  if (!query.empty()) engine.run("EXPLAIN " + query, plan);
  return {.result = ResultTable{.plan = std::move(plan.text)}};
}

WriteTarget::WriteTarget(Context& context, const Name& name)
    : WriteTarget(context, writable_path(context.workspace, name)) {}

WriteTarget::WriteTarget(Context& context, Transaction& created) : WriteTarget(context, created, "") {}

WriteTarget::WriteTarget(Context& context, const TablePath& path)
    : WriteTarget(context, context.workspace.change(path.table), path.after("branch_").value_or("")) {}

WriteTarget::WriteTarget(Context& context, Transaction& transaction, const std::string& branch)
    : context_(context),
      transaction_(transaction),
      table_(state_of(transaction)),
      options_(context.engine.with_resources(options_for(context, table_, branch))) {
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

std::string WriteTarget::name_in_messages() const {
  return options_.branch.empty() ? table_.name : formatted("branch {} of {}", options_.branch, table_.name);
}

Outcome WriteTarget::explain(std::string_view verb, const std::string& how, const std::string& query) const {
  const std::string staging = options_.wap_id.empty() ? "" : formatted(", staged as '{}'", options_.wap_id);
  return explanation(context_.engine, {formatted("{} {}{}.", verb, name_in_messages(), staging), how}, query);
}

std::string WriteTarget::rows_matching(std::string_view verb, const Filter& filter) const {
  return filter.is_always() ? formatted("{} every row.", verb)
                            : formatted("{} the rows where {}.", verb, to_string(filter, schema()));
}

std::string WriteTarget::mode_of(std::string_view command) const {
  const std::string key = formatted("write.{}.mode", command);
  const std::string mode = to_lower(string_property(table_.metadata->properties, key, "copy-on-write"));
  const bool marks = mode == "merge-on-read" && table_.metadata->format_version > 1;
  return marks ? formatted("Marks the old rows as deleted, since {} is merge-on-read.", key)
               : formatted("Rewrites each file in which a row changes, since {} is copy-on-write.", key);
}

Outcome WriteTarget::report(const WriteResult& result, WriteKind kind) const {
  const std::string name = name_in_messages();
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
