#include "cli/shell/shell.h"

#include <chrono>
#include <csignal>
#include <cstdlib>

#include "base/formatted.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/shell/line_editor.h"

namespace bergy::cli {
namespace {

constexpr std::string_view kHelp =
    R"(A statement runs when it ends with a semicolon. Until then, Enter starts a new line.

  SHOW TABLES;      DESCRIBE orders;      SELECT * FROM orders.snapshots;

  .format table|csv|json|jsonl   how results are printed
  .tree TABLE                    the table's files
  .quit                          leave, as does Ctrl-D

  Tab completes, Up and Down go through lines and history, and Ctrl-R searches history.
  Ctrl-C cancels the statement, which then commits nothing.
)";

std::string history_path() {
  if (const char* state = std::getenv("XDG_STATE_HOME"); state != nullptr && *state != '\0') {
    return formatted("{}/bergy/history", state);
  }
  const char* home = std::getenv("HOME");
  return home == nullptr ? "" : formatted("{}/.local/state/bergy/history", home);
}

/// Such as `.quit`, also for `exit` and `\q;`. Empty for SQL.
std::string as_shell_command(std::string_view text) {
  text = trim(text);
  if (text.ends_with(';')) text = trim(text.substr(0, text.size() - 1));
  const std::string word = to_lower(text);
  if (word == "exit" || word == "quit" || word == ".exit" || word == "\\q") return ".quit";
  if (word == "help" || word == "\\?") return ".help";
  return text.starts_with('.') ? std::string(text) : "";
}

struct FirstRow final : sql::ResultHandler {
  void begin(const std::vector<sql::ResultColumn>& /*columns*/) override {}
  void rows(std::vector<sql::Row> rows) override {
    if (cells.empty() && !rows.empty()) cells = std::move(rows.front());
  }
  void plan(const std::string& /*text*/) override {}

  sql::Row cells;
};

class Shell {
 public:
  Shell(sql::Session& session, NameScope scope, OutputFormat format, const sql::Parameters& parameters)
      : session_(session), scope_(std::move(scope)), format_(format), parameters_(parameters) {}

  void run() {
    LineEditor editor({
        .is_complete =
            [](std::string_view text) { return !as_shell_command(text).empty() || sql::is_complete(text); },
        .complete =
            [this](std::string_view text, std::string_view word) {
              const CancelScope scope(is_interrupted);
              return session_.complete(text, word);
            },
        .history_path = history_path(),
    });
    print_note(version() + ". End a statement with a semicolon; .help says more.");
    while (!is_interrupted()) {
      const std::optional<std::string> text = editor.read(prompt());
      if (!text || as_shell_command(*text) == ".quit") break;
      try {
        const CancelScope scope(is_interrupted);
        execute(*text);
      } catch (const std::exception& error) {
        report_error(error);
      }
      if (interrupting_signal() == SIGINT) clear_interrupt();
    }
    if (session_.in_transaction()) print_note("the open transaction was rolled back");
  }

 private:
  std::string prompt() const {
    const std::string current = session_.current_namespace();
    return formatted("bergy{}{}> ", current == "default" ? "" : ":" + current,
                     session_.in_transaction() ? "*" : "");
  }

  void execute(const std::string& text) {
    if (const std::string command = as_shell_command(text); !command.empty()) {
      execute_command(command);
      return;
    }
    for (sql::Statement& statement : sql::split_script(text)) {
      if (is_interrupted()) return;
      statement.line = 0;
      const auto start = std::chrono::steady_clock::now();
      run_statement(session_, statement, format_, parameters_);
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      if (took.count() >= 1) print_note(formatted("took {:.1f} s", took.count()));
    }
  }

  void execute_command(std::string_view command) {
    const std::string_view name = command.substr(0, command.find(' '));
    const std::string argument(trim(command.substr(name.size())));
    if (name == ".help") {
      print_result(kHelp);
    } else if (name == ".format") {
      const std::optional<OutputFormat> format = parse_output_format(argument);
      if (!format) throw UsageError(".format takes table, csv, json or jsonl");
      format_ = *format;
    } else if (name == ".tree") {
      if (argument.empty()) throw UsageError(".tree takes the name of a table");
      FirstRow current;
      session_.execute({"SHOW CURRENT NAMESPACE"}, current);
      scope_.current_catalog = current.cells.at(0).value_or("");
      scope_.current_namespace = current.cells.at(1).value_or("");
      print_tree(scope_, argument, {});
    } else {
      throw UsageError(formatted("there is no command {}; .help lists them", name));
    }
  }

  sql::Session& session_;
  NameScope scope_;
  OutputFormat format_;
  const sql::Parameters& parameters_;
};

}  // namespace

void run_shell(sql::Session& session, NameScope scope, OutputFormat format,
               const sql::Parameters& parameters) {
  Shell(session, std::move(scope), format, parameters).run();
}

}  // namespace bergy::cli
