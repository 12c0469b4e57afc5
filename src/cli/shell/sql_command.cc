#include "cli/shell/sql_command.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/formatted.h"
#include "bergy/engine/catalog_set.h"
#include "bergy/error.h"
#include "cli/interrupt.h"
#include "cli/output/console.h"
#include "cli/output/progress_bar.h"
#include "cli/output/result_printer.h"
#include "cli/shell/shell.h"

namespace bergy::cli {
namespace {

std::string read_script(const std::string& path) {
  const auto close = [](std::FILE* file) { return file == stdin ? 0 : std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(path == "-" ? stdin
                                                                     : std::fopen(path.c_str(), "rb"));
  std::string script;
  std::array<char, BUFSIZ> buffer{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    script.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw IoError(formatted("cannot read {}: {}", path, std::strerror(errno)));
  }
  if (script.find('\0') != std::string::npos) {
    throw InvalidInputError(formatted("{} is not UTF-8 text", path == "-" ? "standard input" : path));
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return script.starts_with(kByteOrderMark) ? script.substr(kByteOrderMark.size()) : script;
}

void run_script(sql::Session& session, const std::vector<sql::Statement>& statements, OutputFormat format,
                const sql::Parameters& parameters) {
  session.announce(statements, parameters);
  for (const sql::Statement& statement : statements) {
    if (is_interrupted()) throw CancelledError("the rest of the script was cancelled");
    run_statement(session, statement, format, parameters);
  }
  if (session.in_transaction()) {
    throw InvalidInputError("the script ends without COMMIT, so all that followed BEGIN was rolled back");
  }
}

}  // namespace

int run_sql(const SqlFlags& flags) {
  const std::optional<OutputFormat> format = parse_output_format(flags.format);
  if (!format)
    throw UsageError(formatted("--format takes table, csv, json or jsonl, not '{}'", flags.format));
  const sql::Parameters parameters = parse_pairs("--param", flags.parameters);
  ProgressBar bar;
  const sql::SessionOptions options{.progress = [&](const std::string& stage, int64_t done,
                                                    int64_t total) { bar.update(stage, done, total); },
                                    .catalogs = other_catalogs(flags.catalog, flags.attachments)};
  const Catalog catalog = open_catalog(catalog_options(flags.catalog));

  const bool is_shell = !flags.command && !flags.file && isatty(STDIN_FILENO) != 0;
  std::vector<sql::Statement> statements;
  if (!is_shell)
    statements = sql::split_script(flags.command ? *flags.command : read_script(flags.file.value_or("-")));
  if (flags.command && statements.size() == 1) statements[0].line = 0;

  sql::Session session(catalog, options);
  const InterruptScope interrupts(&session);
  try {
    if (is_shell) {
      run_shell(session, {catalog, options.catalogs}, *format, parameters);
      if (is_interrupted()) return kExitFailure;  // The process then ends by that signal.
    } else {
      run_script(session, statements, *format, parameters);
    }
  } catch (const Error& error) {
    return report_error(error, flags.file && *flags.file != "-" ? *flags.file : "");
  }
  return 0;
}

}  // namespace bergy::cli
