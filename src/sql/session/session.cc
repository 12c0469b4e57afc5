#include "sql/session/session.h"

#include "base/errors.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "bergy/engine/transactions.h"
#include "bergy/error.h"
#include "sql/commands/commands.h"
#include "sql/dialect/parser.h"
#include "sql/dialect/subquery_arguments.h"
#include "sql/session/completion.h"

namespace bergy::sql {

class Session::Impl {
 public:
  Impl(const Catalog& catalog, const SessionOptions& options)
      : workspace(catalog, options.catalogs), engine(workspace, options) {
    workspace.progress = options.progress;
  }

  std::string execute(const Statement& statement, ResultHandler& handler, const Parameters& parameters) {
    const Runtime::Scope runtime(engine.begin_statement());
    const CancelScope scope(engine.with_resources({}).cancelled);
    rows_changed.reset();
    Outcome outcome;
    try {
      const std::vector<Token> tokens = bind_parameters(tokenize(statement.text), parameters);
      outcome = run_until_settled(tokens, statement.line, handler);
    } catch (...) {
      // Only all of a transaction may commit, so the rest of this one must not run on its own.
      failed_ = failed_ || workspace.in_transaction();
      roll_back();
      throw;
    }
    if (outcome.result) deliver(*outcome.result, handler);
    rows_changed = outcome.rows_changed;
    return outcome.message;
  }

  bool in_transaction() const { return workspace.in_transaction() || failed_; }

  std::vector<std::string> complete(std::string_view text, std::string_view word) {
    const Runtime::Scope runtime(engine.begin_statement());
    if (functions_.empty()) {
      functions_ = engine.run(
          "SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_name BETWEEN 'a' AND '{'");
    }
    std::vector<std::string> names = functions_;
    for (const bool views : {false, true})
      std::ranges::copy(engine.temporary_names(views), std::back_inserter(names));
    std::vector<std::string> matches = sql::complete(workspace, text, word, names);
    if (!workspace.in_transaction()) workspace.rollback();  // Lets go of the tables that it read.
    return matches;
  }

  Workspace workspace;
  Engine engine;
  std::optional<int64_t> rows_changed;

 private:
  /// A lone statement that loses to a conflict reads the tables anew and runs again.
  Outcome run_until_settled(Tokens tokens, int line, ResultHandler& handler) {
    const bool is_alone = !in_transaction();
    for (Reruns reruns;;) {
      try {
        return run_tokens(tokens, line, handler);
      } catch (const ConflictError&) {
        if (!is_alone || !workspace.may_run_again() || engine.has_used_up_input() || !reruns.wait()) throw;
      }
      engine.throw_if_cancelled();
      workspace.catalogs().begin_statement();
    }
  }

  Outcome run_tokens(Tokens tokens, int line, ResultHandler& handler) {
    workspace.begin_statement(tokens);
    if (!failed_) engine.expose_inputs();
    const Ownership ownership{[&](const Name& name) { return engine.is_native_table(name); },
                              Settings::is_ours, is_procedure};
    const std::vector<Token> resolved = failed_ ? std::vector<Token>(tokens.begin(), tokens.end())
                                                : resolve_subquery_arguments(tokens, [&](Tokens subquery) {
                                                    return engine.evaluate_to_literal(subquery);
                                                  });
    const Command command = parse_command(resolved, ownership);
    if (const auto* control = std::get_if<TransactionControl>(&command)) return control_transaction(*control);
    if (failed_)
      throw InvalidInputError(
          "the transaction has failed, and nothing of it will commit; end it with ROLLBACK");

    Context context{workspace, engine, source_text(tokens)};
    const auto run_command = [&]<typename Kind>(const Kind& statement) -> Outcome {
      if constexpr (std::is_same_v<Kind, Native>) {
        engine.run_as_typed(statement.tokens, line, handler);
        return {};
      } else if constexpr (std::is_same_v<Kind, Set>) {
        workspace.settings().set(statement.name, statement.value);
        return {};
      } else if constexpr (std::is_same_v<Kind, TransactionControl>) {
        return {};
      } else {
        return run(context, statement);
      }
    };
    try {
      Outcome outcome = std::visit(run_command, command);
      if (workspace.has_changes()) engine.throw_if_cancelled();
      if (!workspace.in_transaction()) workspace.commit();
      return outcome;
    } catch (const AlreadyExistsError&) {
      // Another writer created the table after we looked.
      const auto* create = std::get_if<CreateTable>(&command);
      if (create == nullptr || create->if_exists != IfExists::kSkip || workspace.in_transaction()) throw;
      workspace.rollback();
      if (!workspace.table_exists(workspace.table_named(create->table))) throw;  // It is a view's name.
      Outcome outcome = skip_creation(context, *create);
      workspace.rollback();  // Lets go of the table that it read.
      return outcome;
    }
  }

  Outcome control_transaction(TransactionControl control) {
    if (control == TransactionControl::kBegin) {
      if (in_transaction()) throw InvalidInputError("a transaction is open already");
      engine.control_transaction(control);
      workspace.begin();
      return {};
    }
    if (!in_transaction()) throw InvalidInputError("no transaction is open");
    const bool had_failed = std::exchange(failed_, false);
    if (control == TransactionControl::kRollback) {
      roll_back();
      return {"rolled back"};
    }
    if (had_failed) throw InvalidInputError("a statement of the transaction failed, so it was rolled back");
    workspace.commit();
    engine.control_transaction(control);
    return {"committed"};
  }

  void roll_back() {
    workspace.rollback();
    engine.control_transaction(TransactionControl::kRollback);
  }

  /// A statement failed after BEGIN. The work is rolled back already, but the user has yet to end it.
  bool failed_ = false;
  std::vector<std::string> functions_;
};

Session::Session(const Catalog& catalog, const SessionOptions& options)
    : impl_(std::make_unique<Impl>(catalog, options)) {}

Session::~Session() = default;

std::string Session::execute(const Statement& statement, ResultHandler& handler,
                             const Parameters& parameters) {
  try {
    try {
      return impl_->execute(statement, handler, parameters);
    } catch (const Error&) {
      throw;
    } catch (const std::bad_alloc&) {
      throw Error("out of memory");
    } catch (const std::exception& error) {
      throw Error(error.what());
    }
  } catch (const Error&) {
    if (statement.line == 0) throw;
    rethrow_with_context(formatted("line {}", statement.line));
  }
}

void Session::announce(const std::vector<Statement>& script, const Parameters& parameters) {
  impl_->workspace.settings().keyed_steps().expect([script, parameters] {
    std::vector<std::string> texts;
    for (const Statement& statement : script) {
      try {
        texts.push_back(source_text(bind_parameters(tokenize(statement.text), parameters)));
      } catch (const InvalidInputError&) {
        break;  // The script ends there.
      }
    }
    return texts;
  });
}

void Session::cancel() noexcept { impl_->engine.cancel(); }

void Session::set_input(const std::string& name, std::optional<Input> input) {
  impl_->engine.set_input(name, std::move(input));
}

std::optional<int64_t> Session::rows_changed() const { return impl_->rows_changed; }

bool Session::in_transaction() const { return impl_->in_transaction(); }

std::string Session::current_namespace() const { return impl_->workspace.current_namespace().to_string(); }

std::vector<std::string> Session::complete(std::string_view text, std::string_view word) {
  return impl_->complete(text, word);
}

}  // namespace bergy::sql
