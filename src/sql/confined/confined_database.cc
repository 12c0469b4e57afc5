#include "sql/confined/confined_database.h"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/main/prepared_statement_data.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/statement/select_statement.hpp>

#include "base/formatted.h"
#include "sql/dialect/translate.h"
#include "sql/errors.h"
#include "sql/scan/scan_binding.h"
#include "sql/session/workspace.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

constexpr const char* kScanFunction = "the_table";
constexpr const char* kOnlyThisTable = "a filter can look only at this table's row, so it takes no subquery";

/// They read or change the state of the process, plan SQL of their own, or wait.
constexpr std::array kRefusedFunctions{"current_setting", "getvariable", "json_serialize_plan", "currval",
                                       "nextval",         "sleep_ms",    "write_log",           "version"};

/// In the functions themselves, so that it also holds for a macro that calls one.
void refuse_functions(duckdb::ExtensionLoader& loader) {
  for (const char* name : kRefusedFunctions) {
    for (duckdb::ScalarFunction& overload : loader.GetFunction(name).functions.functions) {
      overload.SetBindCallback([](duckdb::ClientContext&, duckdb::ScalarFunction& function,
                                  duckdb::vector<duckdb::unique_ptr<duckdb::Expression>>&)
                                   -> duckdb::unique_ptr<duckdb::FunctionData> {
        throw duckdb::InvalidInputException(
            formatted("a filter can look only at this table's row, so it cannot call {}", function.name));
      });
    }
  }
}

struct OfferedScan : duckdb::TableFunctionInfo {
  duckdb::unique_ptr<duckdb::FunctionData> binding;
};

duckdb::unique_ptr<duckdb::FunctionData> bind_offered(duckdb::ClientContext& /*context*/,
                                                      duckdb::TableFunctionBindInput& input,
                                                      duckdb::vector<duckdb::LogicalType>& types,
                                                      duckdb::vector<std::string>& names) {
  const duckdb::FunctionData& binding = *input.info->Cast<OfferedScan>().binding;
  for (const Field& field : scan_source(&binding)->selected.schema->fields) {
    names.push_back(field.name);
    types.push_back(guarded([&] { return to_duckdb(field.type); }));
  }
  return binding.Copy();
}

void offer_scan(duckdb::ExtensionLoader& loader, ScanSource source, std::optional<ScanPlan> plan) {
  require_distinct_names(source.selected.schema->fields, source.table.name);
  const auto offered = duckdb::make_shared_ptr<OfferedScan>();
  duckdb::TableFunction function = make_table_scan(std::move(source), nullptr, offered->binding);
  if (plan) offered->binding->Cast<ScanBinding>().read_only(std::move(*plan), 0);
  function.name = kScanFunction;
  function.bind = bind_offered;
  function.function_info = offered;
  loader.RegisterFunction(std::move(function));
}

duckdb::unique_ptr<duckdb::SQLStatement> parse_select(const std::string& sql) {
  duckdb::Parser parser;
  parser.ParseQuery(sql);
  if (parser.statements.size() != 1 ||
      parser.statements[0]->type != duckdb::StatementType::SELECT_STATEMENT ||
      parser.statements[0]->Cast<duckdb::SelectStatement>().node->type != duckdb::QueryNodeType::SELECT_NODE)
    throw InvalidInputError("a filter is one condition, such as follows WHERE");
  return std::move(parser.statements[0]);
}

duckdb::unique_ptr<duckdb::ParsedExpression>& where_of(duckdb::SQLStatement& select) {
  return select.Cast<duckdb::SelectStatement>().node->Cast<duckdb::SelectNode>().where_clause;
}

/// Null if there is none. Only this expression is kept of the text, whatever else it may have parsed as.
duckdb::unique_ptr<duckdb::ParsedExpression> parse_condition(const std::string& text) {
  const std::vector<Token> all = tokenize(text);
  Tokens tokens = all;
  if (!tokens.empty() && tokens.front().is("WHERE")) tokens = tokens.subspan(1);
  if (!tokens.empty() && tokens.back().is(";")) tokens = tokens.first(tokens.size() - 1);
  if (tokens.empty()) return nullptr;
  require_well_formed(tokens);
  const std::string sql =
      translate(tokens, [](const Name&) -> std::string { throw InvalidInputError(kOnlyThisTable); });
  const auto select = parse_select("SELECT 1 WHERE " + sql);
  const auto& node = select->Cast<duckdb::SelectStatement>().node->Cast<duckdb::SelectNode>();
  if (!node.modifiers.empty() || !node.groups.grouping_sets.empty() || node.having || node.qualify ||
      node.sample)
    throw InvalidInputError("a filter is one condition, with no clause after it");
  if (node.where_clause->HasSubquery()) throw InvalidInputError(kOnlyThisTable);
  return std::move(where_of(*select));
}

void find_scans(const duckdb::PhysicalOperator& step, std::vector<const duckdb::PhysicalTableScan*>& scans) {
  if (step.type == duckdb::PhysicalOperatorType::TABLE_SCAN)
    scans.push_back(&step.Cast<duckdb::PhysicalTableScan>());
  for (const duckdb::PhysicalOperator& child : step.GetChildren()) find_scans(child, scans);
}

}  // namespace

void throw_condition_error(const duckdb::ErrorData& error) {
  if (is_ours(error)) throw_error(error);
  // The line that DuckDB quotes is not what was typed.
  const std::string& message = error.RawMessage();
  throw InvalidInputError(message.substr(0, message.find("\n\nLINE ")));
}

// With more threads, DuckDB would read ahead of a LIMIT in each.
ConfinedDatabase::ConfinedDatabase(ScanSource source, std::optional<ScanPlan> plan)
    : table_name_(source.table.name.substr(source.table.name.rfind('.') + 1)),
      database_(Runtime::current().share({.limits = {.threads = 1}})),
      connection_(database_.get()) {
  context().registered_state->GetOrCreate<SessionRuntime>(SessionRuntime::kKey, Runtime::current());
  duckdb::ExtensionLoader loader(*database_.get().instance, "bergy");
  offer_scan(loader, std::move(source), std::move(plan));
  refuse_functions(loader);
  // No session is behind the catalog here, and DuckDB would look in it for a name like a misspelt one.
  const std::string detach = formatted("DETACH {}", kCatalogAlias);
  // Parts of the plan are evaluated after it is made, which some functions do only in a transaction.
  for (const char* sql :
       {detach.c_str(), "SET enable_external_access = false", "SET lock_configuration = true", "BEGIN"}) {
    if (const auto result = connection_.Query(sql); result->HasError()) throw_error(result->GetErrorObject());
  }
}

duckdb::unique_ptr<duckdb::PreparedStatement> ConfinedDatabase::prepare(const std::string& condition,
                                                                        std::optional<size_t> limit) {
  try {
    auto select = parse_select(formatted("SELECT * FROM {}() AS {}{}", kScanFunction, quote_name(table_name_),
                                         limit ? formatted(" LIMIT {}", *limit) : ""));
    where_of(*select) = parse_condition(condition);
    auto statement = connection_.Prepare(std::move(select));
    if (statement->HasError()) throw_condition_error(statement->GetErrorObject());
    if (!statement->data->physical_plan || !statement->data->value_map.empty())
      throw InvalidInputError("a filter takes no parameters");
    scan_of(*statement);
    return statement;
  } catch (const duckdb::Exception& error) {
    throw_condition_error(duckdb::ErrorData(error));
  }
}

const duckdb::PhysicalTableScan* scan_of(const duckdb::PreparedStatement& statement) {
  std::vector<const duckdb::PhysicalTableScan*> scans;
  find_scans(statement.data->physical_plan->Root(), scans);
  // Some of DuckDB's macros hide a subquery.
  if (scans.size() > 1 || (!scans.empty() && scan_source(scans[0]->bind_data.get()) == nullptr))
    throw InvalidInputError(kOnlyThisTable);
  return scans.empty() ? nullptr : scans[0];
}

}  // namespace bergy::sql
