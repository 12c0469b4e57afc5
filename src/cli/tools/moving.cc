// Runs `bergy copy`, `bergy relocate` and `bergy migrate`.
#include "cli/tools/tools.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/namespaces.h"
#include "bergy/spec/schemas.h"
#include "bergy/tools/copy.h"
#include "bergy/tools/migrate.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/tools/workbench.h"

namespace bergy::cli {

namespace {

std::string describe_copied(const CopyResult& result) {
  return formatted("{} and {} ({})", count_of(result.snapshots, "snapshot"), count_of(result.files, "file"),
                   describe_size(result.bytes));
}

void copy_namespaces(Workbench& bench, const ToolFlags& flags, const Namespace& source) {
  using Outcome = CopiedObject::Outcome;
  if (!flags.location.empty()) throw UsageError("--location is for the copy of one table");
  CopyResult total;
  int64_t up_to_date = 0;
  const auto report = [&](const CopiedObject& object) {
    total.snapshots += object.added.snapshots;
    total.files += object.added.files;
    total.bytes += object.added.bytes;
    if (object.outcome == Outcome::kUpToDate) {
      // Every catalog has that namespace, so even a first copy finds it there.
      if (object.kind != "namespace" || object.name != kDefaultNamespace) ++up_to_date;
      return;
    }
    const std::string detail = object.added.has_changed ? " " + describe_copied(object.added)
                               : object.reason.empty()  ? ""
                                                        : ": " + with_flags(object.reason);
    print_line(formatted("{} {}: {}{}", object.kind, object.name, to_string(object.outcome), detail));
  };
  copy_namespace(bench.catalog(), source, bench.catalog(), bench.namespace_named(flags.table),
                 {flags.prune, report}, bench.resources());
  const std::string rest =
      up_to_date == 0 ? "" : formatted("; {} needed nothing", count_of(up_to_date, "object"));
  print_note(formatted("copied {}{}", describe_copied(total), rest));
}

}  // namespace

int run_copy(const ToolFlags& flags) {
  Workbench bench(flags);
  const Identifier source = bench.table_named(flags.source);
  if (!unless_forbidden([&] { return bench.catalog().table_exists(source); })) {
    const Namespace parent = bench.namespace_named(flags.source);
    if (parent.levels.empty() || bench.catalog().namespace_exists(parent)) {
      copy_namespaces(bench, flags, parent);
      return 0;
    }
  }
  const Identifier target = bench.table_named(flags.table);
  const CopyResult result = copy_table(bench.catalog(), source, bench.catalog(), target,
                                       {flags.location, flags.prune}, bench.resources());
  print_note(printable(formatted("copied {} to {}", describe_copied(result), target.to_string())));
  return 0;
}

int run_relocate(const ToolFlags& flags) {
  Workbench bench(flags);
  int64_t count = 0;
  if (flags.table.empty()) {
    count = relocate_catalog(bench.catalog(), bench.resources());
  } else {
    for (const Identifier& name : bench.tables_in(flags.table))
      count += relocate_table(bench.catalog(), name, bench.resources()) ? 1 : 0;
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
  const Identifier name = bench.table_named(flags.table.empty() ? flags.source : flags.table);
  ImportSource source{.folder = flags.source};
  if (!is_path && !flags.source.starts_with('.')) source.hive_table = bench.table_named(flags.source);
  const AddFilesResult result =
      flags.table.empty() ? replace_hive_table(bench.catalog(), name, options, {}, bench.resources())
                          : import_table(bench.catalog(), source, name, options, bench.resources());
  print_note(printable(formatted("created {} from {} in {}", name.to_string(), count_of(result.files, "file"),
                                 count_of(result.partitions, "partition"))));
  const TableState table = state_of(bench.catalog().load_table(name));
  for (const Field& key : table.metadata->partition_fields(table.metadata->spec()))
    print_note(printable(formatted("the partition key {} is {}", key.name, key.type.to_string())));
  return 0;
}

}  // namespace bergy::cli
