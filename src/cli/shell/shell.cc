#include "cli/shell/shell.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "cli/interrupt.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/shell/line_editor.h"
#include "cli/shell/script_file.h"
#include "sql/session/workspace.h"

namespace bergy::cli {
namespace {

constexpr std::string_view kHelp =
    R"(A statement runs when it ends with a semicolon. Until then, Enter starts a new line.

  SHOW TABLES;      DESCRIBE orders;      SELECT * FROM orders.snapshots;

  .schema [NAME]                 the CREATE statement of a table or view, or of each in a namespace
  .tree TABLE                    the table's files
  .format FORMAT                 table, vertical, csv, json or jsonl
  .cut on|off                    whether a result is cut to a screenful
  .pager on|off|COMMAND          whether whole results go to a pager, and to which
  .output [FILE]                 send results to this file; with no name, to the terminal again
  .read FILE                     run the statements in this file
  .timer on|off                  say how long each statement takes, and not only a slow one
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

bool is_switched_on(std::string_view command, const std::string& argument) {
  if (argument != "on" && argument != "off") throw UsageError(formatted("{} takes on or off", command));
  return argument == "on";
}

/// The whole argument is the name, so it needs no quotes, but may have them.
std::string file_named(const std::string& argument) {
  const bool is_quoted = argument.size() >= 2 && argument.front() == argument.back() &&
                         (argument.front() == '\'' || argument.front() == '"');
  return is_quoted ? argument.substr(1, argument.size() - 2) : argument;
}

/// Keeps the line ends, but nothing else that a terminal would obey.
std::string lines_to_show(const std::string& text) {
  std::vector<std::string> lines = split(text, '\n');
  for (std::string& line : lines) {
    std::vector<std::string> parts = split(line, '\t');
    for (std::string& part : parts) part = printable(part);
    line = join(parts, "\t");
  }
  return std::string(trim(join(lines, "\n")));
}

/// The tables and then the views of each namespace, or else the one that has the name. It throws for a name
/// that is neither, since a statement that did so would fail the session's transaction.
std::vector<Identifier> relations_named(sql::Workspace& workspace, const std::string& text) {
  std::vector<Namespace> places;
  if (text.empty()) {
    places = workspace.namespaces_below({});
  } else {
    const Identifier name = workspace.table_named(Namespace(text).levels);
    if (workspace.sees_table(name) || workspace.sees_view(name)) return {name};
    const Namespace parent = workspace.namespace_named(Namespace(text).levels);
    if (!workspace.sees_namespace(parent)) workspace.throw_no_such_table(Namespace(text).levels);
    places = workspace.namespaces_below(parent);
    places.insert(places.begin(), parent);
  }
  std::vector<Identifier> names;
  for (const Namespace& place : places) {
    std::ranges::copy(unless_forbidden([&] { return workspace.list_tables(place); }),
                      std::back_inserter(names));
    std::ranges::copy(unless_forbidden([&] { return workspace.catalog().list_views(place); }),
                      std::back_inserter(names));
  }
  return names;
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
  Shell(sql::Session& session, NameScope scope, Presentation presentation, const sql::Parameters& parameters)
      : session_(session),
        scope_(std::move(scope)),
        presentation_(std::move(presentation)),
        parameters_(parameters) {
    presentation_.way_to_more = "To see more: .pager on, .format vertical or .cut off";
  }

  void run() {
    LineEditor editor({
        .is_complete =
            [this](std::string_view text) {
              return !as_shell_command(text).empty() || sql::is_complete(text, session_.dialect());
            },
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
    std::vector<sql::Statement> statements = sql::split_script(text, session_.dialect());
    for (sql::Statement& statement : statements) statement.line = 0;
    execute_all(statements);
  }

  void execute_all(const std::vector<sql::Statement>& statements) {
    for (const sql::Statement& statement : statements) {
      if (is_interrupted()) throw CancelledError("the statements that were left were cancelled");
      const auto start = std::chrono::steady_clock::now();
      run_statement(session_, statement, presentation_, parameters_);
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      if (times_all_) {
        print_note(formatted("took {:.3f} s", took.count()));
      } else if (took.count() >= 1 && presentation_.pager.empty()) {  // With a pager, most of it is reading.
        print_note(formatted("took {:.1f} s", took.count()));
      }
    }
  }

  void execute_command(std::string_view command) {
    const std::string_view name = command.substr(0, command.find_first_of(" \t"));
    const std::string argument(trim(command.substr(name.size())));
    if (name == ".help") {
      print_result(kHelp);
    } else if (name == ".format") {
      const std::optional<OutputFormat> format = parse_output_format(argument);
      if (!format) throw UsageError(formatted(".format takes {}", kOutputFormatNames));
      presentation_.format = *format;
    } else if (name == ".cut") {
      presentation_.cuts = is_switched_on(name, argument);
    } else if (name == ".timer") {
      times_all_ = is_switched_on(name, argument);
    } else if (name == ".pager") {
      if (argument.empty()) throw UsageError(".pager takes on, off or a command");
      presentation_.pager = argument == "off" ? "" : (argument == "on" ? usual_pager() : argument);
    } else if (name == ".output") {
      file_ = argument.empty() ? nullptr : std::make_unique<FileOutput>(file_named(argument));
      presentation_.file = file_.get();
    } else if (name == ".read") {
      read(file_named(argument));
    } else if (name == ".schema") {
      print_definitions(argument);
    } else if (name == ".tree") {
      if (argument.empty()) throw UsageError(".tree takes the name of a table");
      print_tree(current_scope(), argument, {});
    } else {
      throw UsageError(formatted("there is no command {}; .help lists them", name));
    }
  }

  /// As a script, but a transaction that it leaves open stays so.
  void read(const std::string& path) {
    if (path.empty() || path == "-") throw UsageError(".read takes the name of a file");
    const std::vector<sql::Statement> statements = sql::split_script(read_script(path), session_.dialect());
    session_.announce(statements, parameters_);
    try {
      execute_all(statements);
    } catch (const Error& error) {
      report_error(error, path);
    }
    session_.announce({});
  }

  /// Of the table or view with that name, or of all at any depth of the namespace; with no name, of all.
  void print_definitions(const std::string& text) {
    std::string script;
    for (const Identifier& name : relations_named(*current_scope().open(), text)) {
      sql::Name parts = name.parent.levels;
      parts.push_back(name.name);
      std::string quoted;
      for (const std::string& part : parts) quoted += (quoted.empty() ? "" : ".") + sql::quote_name(part);
      script += lines_to_show(first_row_of("SHOW CREATE TABLE " + quoted).at(0).value_or("")) + ";\n\n";
    }
    if (script.empty()) return print_note("there are no tables or views");
    script.pop_back();
    file_ ? file_->write(script) : print_result(script);
  }

  sql::Row first_row_of(const std::string& statement) {
    FirstRow row;
    session_.execute({.text = statement, .dialect = sql::Dialect::kBergy}, row);
    return std::move(row.cells);
  }

  const NameScope& current_scope() {
    const sql::Row current = first_row_of("SHOW CURRENT NAMESPACE");
    scope_.current_catalog = current.at(0).value_or("");
    scope_.current_namespace = current.at(1).value_or("");
    return scope_;
  }

  sql::Session& session_;
  NameScope scope_;
  Presentation presentation_;
  const sql::Parameters& parameters_;
  std::unique_ptr<FileOutput> file_;
  bool times_all_ = false;
};

}  // namespace

void run_shell(sql::Session& session, NameScope scope, Presentation presentation,
               const sql::Parameters& parameters) {
  Shell(session, std::move(scope), std::move(presentation), parameters).run();
}

}  // namespace bergy::cli
