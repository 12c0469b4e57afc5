#include "cli/load/command.h"

#include "base/formatted.h"
#include "bergy/error.h"
#include "cli/interrupt.h"
#include "cli/load/report.h"
#include "cli/output/console.h"
#include "cli/output/progress_bar.h"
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
  if (flags.replace_where.empty()) return std::nullopt;
  try {
    return Expression(flags.replace_where);
  } catch (const Error& error) {
    throw UsageError(formatted("--replace-where: {}", error.what()));
  }
}

}  // namespace

LoadOptions load_options(const LoadFlags& flags) {
  LoadOptions options = flags.options;
  for (auto* list : {&options.source_table, &options.columns, &options.ignore}) *list = split_list(*list);
  options.partition_by = parse_partitioning(flags.partition_by);
  options.properties = parse_pairs("--property", flags.properties);
  options.rename_keys = parse_pairs("--rename-key", flags.rename_keys);
  options.replace_where = replaced_rows(flags);
  for (const auto& [name, type] : parse_pairs("--type", split_list(flags.types)))
    options.types.push_back({.name = name, .type = parse_type_flag(type)});
  if (flags.is_upsert) {
    UpsertOptions& upsert = options.upsert.emplace(flags.upsert);
    upsert.keys = split_list(upsert.keys);
    upsert.skip_unchanged = !flags.rewrites_unchanged;
  }
  try {
    for (const auto& [name, text] : flags.words) {
      if (!text.empty()) set_load_option(options, name, text);
    }
  } catch (const InvalidInputError& error) {
    throw UsageError(error.what());
  }
  options.write.memory_limit = Runtime::current().write_memory();  // The flags have set the limit since.
  options.write.cancelled = is_interrupted;
  options.reword = with_flags;
  return options;
}

void run_load(const LoadFlags& flags) {
  parse_table_name(flags.table);  // For its error.
  LoadOptions options = load_options(flags);
  sql::Workspace workspace(open_catalog(catalog_options(flags.catalog)), other_catalogs(flags.catalog, {}));
  const Identifier table = workspace.table_named(Namespace(flags.table).levels);

  const InterruptScope interrupts;
  ProgressBar bar;
  options.on_progress = [&bar](const LoadProgress& progress) { bar.update(progress); };
  report_load(load(workspace.catalog(), table, flags.files, options), table.to_string(), flags);
}

}  // namespace bergy::cli
