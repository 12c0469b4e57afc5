#include "adbc/statement.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "adbc/errors.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/arrow/io.h"

namespace bergy::adbc {
namespace {

sql::Statement only_statement(const std::string& script, sql::Dialect dialect) {
  std::vector<sql::Statement> statements = sql::split_script(script, dialect);
  if (statements.size() != 1)
    throw InvalidInputError(formatted("expected one statement, but there are {}", statements.size()));
  return {std::move(statements.front().text)};
}

}  // namespace

void Statement::set_option(const std::string& key, const std::string& value) {
  if (key == ADBC_STATEMENT_OPTION_INCREMENTAL && !is_enabled(key, value)) return;
  if (key == "adbc.statement.bind_by_name") {
    binds_by_name_ = is_enabled(key, value);
    return;
  }
  if (!ingestion_.set_option(key, value)) refuse_option(key);
  if (key == ADBC_INGEST_OPTION_TARGET_TABLE) query_.reset();
}

std::string Statement::option(const std::string& key) const {
  const std::optional<std::string> value = ingestion_.option(key);
  if (!value) throw_no_such_option(key);
  return *value;
}

void Statement::set_query(const std::string& text) {
  text_ = text;
  query_ = sql::number_placeholders(text, dialect());
  ingestion_.target.table.clear();
}

sql::Dialect Statement::dialect() const { return connection_.client().dialect(); }

const sql::NumberedScript& Statement::query() const {
  if (!query_) throw StateError("the statement has no query");
  return *query_;
}

void Statement::prepare() const {
  if (!ingestion_.target.table.empty()) return;
  for (const sql::Statement& statement : sql::split_script(query().text, dialect()))
    sql::require_well_formed(sql::tokenize(statement.text, dialect()));
}

std::shared_ptr<arrow::Schema> Statement::parameter_schema() const {
  arrow::FieldVector fields;
  for (const std::string& name : query().names)
    fields.push_back(arrow::field(parse_integer(name) ? "" : name, arrow::null()));
  return arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::Schema> Statement::result_schema() {
  const sql::Statement statement = only_statement(query().text, dialect());
  if (!sql::is_query(sql::tokenize(statement.text)))
    throw UnsupportedError("only a query's schema can be known without running it");
  sql::ArgumentList arguments(query().names.size());
  if (rows_ && !arguments.empty()) {
    const sql::ArgumentColumns columns = rows_->as_arguments(query().names, binds_by_name_);
    for (size_t i = 0; i < arguments.size(); ++i)
      arguments[i].typed.type = columns.rows.schema.fields[columns.columns_of[i].front()].type;
  }
  const sql::Statement empty{formatted("FROM ({}) LIMIT 0", statement.text)};
  return start([empty, arguments](sql::Session& session, sql::ResultHandler& handler) {
           return session.execute_with(empty, handler, arguments);
         })
      .rows->schema();
}

Statement::Executed Statement::start(sql::RunningStatement::Work work,
                                     std::map<std::string, sql::Input> inputs) {
  std::shared_ptr<sql::RunningStatement> running;
  {
    const std::scoped_lock lock(running_mutex_);
    running = running_.lock();
  }
  if (running) running->cancel();  // ADBC lets an execution end the statement's earlier result.
  running = connection_.client().start(std::move(work), std::move(inputs), {});
  {
    const std::scoped_lock lock(running_mutex_);
    running_ = running;
  }
  const std::shared_ptr<sql::RunningStatement> wanted(running.get(),
                                                      [running](auto*) { running->abandon(); });
  const sql::RunningStatement::Report report = running->report({});
  return {data::make_batch_reader(report.schema ? report.schema : arrow::schema(arrow::FieldVector()),
                                  [wanted] { return wanted->next({}); }),
          report.schema ? -1 : report.rows_changed.value_or(-1)};
}

Statement::Executed Statement::run_script() {
  const std::vector<sql::Statement> script = sql::split_script(text_, dialect());
  if (script.empty()) throw InvalidInputError("the statement is empty");
  Executed last;
  for (const sql::Statement& statement : script) {
    while (last.rows && data::next_batch(*last.rows)) continue;  // For its error, if it has one.
    const bool is_first = !last.rows;
    last = start([text = statement.text, announced = is_first ? script : std::vector<sql::Statement>()](
                     sql::Session& session, sql::ResultHandler& handler) {
      if (!announced.empty()) session.announce(announced);
      return session.execute({text}, handler);
    });
  }
  return last;
}

Statement::Executed Statement::execute() {
  if (!ingestion_.target.table.empty()) {
    if (!rows_) throw StateError("bind the rows to ingest first");
    IngestionPlan plan = plan_ingestion(connection_, ingestion_, *rows_);
    Executed executed = start(
        [text = plan.statement](sql::Session& session, sql::ResultHandler& handler) {
          return session.execute({.text = text, .dialect = sql::Dialect::kBergy}, handler);
        },
        std::move(plan.inputs));
    executed.rows_affected = rows_->rows_read();
    return executed;
  }
  // PREPARE has placeholders of its own.
  const std::vector<sql::Token> tokens = sql::tokenize(query().text);
  if (query().names.empty() || (!rows_ && tokens.front().is("PREPARE"))) return run_script();
  if (!rows_)
    throw StateError(formatted("the query has {} parameters; bind their values first", query().names.size()));
  return start([statement = only_statement(query().text, dialect()),
                rows = sql::ArgumentRows(rows_->as_arguments(query().names, binds_by_name_))](
                   sql::Session& session, sql::ResultHandler& handler) {
    return session.execute_many(statement, handler, rows);
  });
}

bool Statement::cancel() {
  const std::scoped_lock lock(running_mutex_);
  const auto running = running_.lock();
  return running && running->cancel();
}

}  // namespace bergy::adbc
