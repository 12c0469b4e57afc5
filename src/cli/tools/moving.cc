// Runs `bergy copy`, `bergy relocate` and `bergy migrate`.
#include "cli/tools/tools.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/schemas.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/tools/workbench.h"
#include "maintain/hive/import.h"
#include "maintain/move/copy.h"
#include "maintain/move/relocate_view.h"
#include "table/views.h"

namespace bergy::cli {

int run_copy(const ToolFlags& flags) {
  Workbench bench(flags);
  const maintain::Job target = bench.job_for(bench.table_named(flags.table));
  const maintain::CopyResult result =
      maintain::copy_table(bench.job_for(bench.table_named(flags.source)), target, flags.location);
  print_note(printable(formatted("copied {} and {} ({}) to {}", count_of(result.snapshots, "snapshot"),
                                 count_of(result.files, "file"), describe_size(result.bytes),
                                 target.name.to_string())));
  return 0;
}

int run_relocate(const ToolFlags& flags) {
  Workbench bench(flags);
  int64_t count = 0;
  for (const Identifier& name : bench.tables_in(flags.table))
    count += maintain::relocate(bench.job_for(name)) ? 1 : 0;
  table::Catalog& catalog = *bench.catalog();
  for (const Namespace& parent :
       flags.table.empty() ? bench.namespaces_below({}) : std::vector<Namespace>()) {
    for (const Identifier& name : table::list_views(catalog, parent)) maintain::relocate_view(catalog, name);
  }
  print_note(formatted("relocated {}", count_of(count, "table")));
  return 0;
}

int run_migrate(const ToolFlags& flags) {
  Workbench bench(flags);
  MigrateOptions options{.properties = parse_pairs("--property", flags.properties),
                         .is_snapshot = flags.snapshot,
                         .location = flags.location};
  for (const auto& [name, type] : parse_pairs("--type", flags.types))
    options.partition_types.push_back({.name = name, .type = parse_type_flag(type)});
  const bool is_path = flags.source.find('/') != std::string::npos;
  if (flags.table.empty() && (is_path || flags.snapshot))
    throw UsageError("give the new table's name after the source");
  const maintain::Job job =
      bench.job_for(bench.table_named(flags.table.empty() ? flags.source : flags.table));
  AddFilesResult result;
  if (flags.table.empty()) {
    result = maintain::migrate_hive_table(job, options, maintain::usual_backup_name(job.name), false);
  } else {
    const auto name = is_path || flags.source.starts_with('.')
                          ? std::nullopt
                          : std::optional(bench.table_named(flags.source));
    result = maintain::import_table(job, maintain::find_source(*job.catalog, flags.source, name), options);
  }
  print_note(printable(formatted("created {} from {} in {}", job.name.to_string(),
                                 count_of(result.files, "file"), count_of(result.partitions, "partition"))));
  const TableState table = job.load();
  for (const Field& key : table.metadata->partition_fields(table.metadata->spec()))
    print_note(printable(formatted("the partition key {} is {}", key.name, key.type.to_string())));
  return 0;
}

}  // namespace bergy::cli
