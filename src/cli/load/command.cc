#include "cli/load/command.h"

#include "base/formatted.h"
#include "bergy/error.h"
#include "cli/interrupt.h"
#include "cli/load/report.h"
#include "cli/output/console.h"
#include "cli/output/progress_bar.h"
#include "ingest/load.h"
#include "sql/session/workspace.h"

namespace bergy::cli {
namespace {

std::vector<PartitionTerm> parse_partitioning(const std::vector<std::string>& texts) {
  std::vector<PartitionTerm> terms;
  try {
    for (const std::string& text : split_list(texts)) terms.push_back(PartitionTerm::parse(text));
  } catch (const Error& error) {
    throw UsageError(formatted("--partition-by: {}", error.what()));
  }
  return terms;
}

std::optional<Expression> replaced_rows(const LoadFlags& flags) {
  if (flags.overwrites) return Expression();
  if (flags.replace_where.empty()) return std::nullopt;
  try {
    return Expression(flags.replace_where);
  } catch (const Error& error) {
    throw UsageError(formatted("--replace-where: {}", error.what()));
  }
}

ingest::LoadOptions load_options(const LoadFlags& flags) {
  ingest::LoadOptions options{
      .read = read_options(flags.read),
      .partition_by = parse_partitioning(flags.partition_by),
      .properties = parse_pairs("--property", flags.properties),
      .merge_schema = flags.merge_schema,
      .upsert = upsert_options(flags.upsert),
      .replaced_rows = replaced_rows(flags),
      .only_new_files = flags.only_new_files,
      .rejects = flags.rejects,
      .is_dry_run = flags.is_dry_run,
      .write = {
          .branch = flags.branch, .idempotency_key = flags.idempotency_key, .cancelled = is_interrupted}};
  for (const auto& [name, type] : parse_pairs("--type", split_list(flags.types))) {
    options.types.push_back({.name = name, .type = parse_type_flag(type)});
  }
  options.read.memory_limit = Runtime::current().limits().memory_limit;
  return options;
}

}  // namespace

void run_load(const LoadFlags& flags) {
  parse_table_name(flags.table);  // For its error.
  ingest::LoadOptions options = load_options(flags);
  sql::Workspace workspace(open_catalog(catalog_options(flags.catalog)), other_catalogs(flags.catalog, {}));
  const Identifier table = workspace.table_named(Namespace(flags.table).levels);

  const InterruptScope interrupts;
  ProgressBar bar;
  options.progress = [&bar](const ingest::Progress& progress) { bar.update(progress); };
  report_load(ingest::load(workspace.catalog(), table, flags.files, options), table.to_string(), flags);
}

}  // namespace bergy::cli
