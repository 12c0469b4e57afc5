#include "cli/shell/sql_command.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/formatted.h"
#include "bergy/engine/catalog_set.h"
#include "bergy/error.h"
#include "cli/interrupt.h"
#include "cli/output/console.h"
#include "cli/output/progress_bar.h"
#include "cli/output/result_printer.h"
#include "cli/shell/script_file.h"
#include "cli/shell/shell.h"
#include "sql/results/partial.h"

namespace bergy::cli {
namespace {

/// A query's progress would garble the screen of a pager, be it ours or one at the end of a pipe.
bool may_show_query_progress() {
  struct stat output{};
  return !Pager::is_showing() && fstat(STDOUT_FILENO, &output) == 0 && !S_ISFIFO(output.st_mode);
}

void run_script(sql::Session& session, const std::vector<sql::Statement>& statements,
                const Presentation& presentation, const sql::Parameters& parameters) {
  session.announce(statements, parameters);
  for (const sql::Statement& statement : statements) {
    if (is_interrupted()) throw CancelledError("the rest of the script was cancelled");
    run_statement(session, statement, presentation, parameters);
  }
  if (session.in_transaction()) {
    throw InvalidInputError("the script ends without COMMIT, so all that followed BEGIN was rolled back");
  }
}

}  // namespace

int run_sql(const SqlFlags& flags) {
  const std::optional<OutputFormat> format = parse_output_format(flags.format);
  if (!format) throw UsageError(formatted("--format takes {}, not '{}'", kOutputFormatNames, flags.format));
  const sql::Parameters parameters = parse_pairs("--param", flags.parameters);
  ProgressBar bar;
  sql::SessionOptions options{.catalogs = other_catalogs(flags.catalog, flags.attachments)};
  try {
    options.dialect = sql::parse_dialect(flags.dialect);
  } catch (const InvalidInputError&) {
    throw UsageError(formatted("--dialect takes bergy or spark, not '{}'", flags.dialect));
  }
  if (terminal_width() > 0) {
    options.progress = [&](const std::string& stage, int64_t done, int64_t total) {
      if (stage != sql::kQueryStage || may_show_query_progress()) bar.update(stage, done, total);
    };
  }
  const Presentation presentation{
      .format = *format, .cuts = !flags.no_cut, .way_to_more = "To see it all, give --no-cut."};
  const Catalog catalog = open_catalog(catalog_options(flags.catalog));

  const bool is_shell = !flags.command && !flags.file && isatty(STDIN_FILENO) != 0;
  std::vector<sql::Statement> statements;
  if (!is_shell)
    statements = sql::split_script(flags.command ? *flags.command : read_script(flags.file.value_or("-")),
                                   options.dialect);
  if (flags.command && statements.size() == 1) statements[0].line = 0;

  sql::Session session(catalog, options);
  const InterruptScope interrupts(&session);
  try {
    if (is_shell) {
      run_shell(session, {catalog, options.catalogs}, presentation, parameters);
      if (is_interrupted()) return kExitFailure;  // The process then ends by that signal.
    } else {
      run_script(session, statements, presentation, parameters);
    }
  } catch (const Error& error) {
    return report_error(error, flags.file && *flags.file != "-" ? *flags.file : "");
  }
  return 0;
}

}  // namespace bergy::cli
