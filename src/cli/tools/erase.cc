// Runs `bergy erase`: says what would be lost, asks, erases the rows, and reports the proof.
#include "cli/tools/tools.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/value_text.h"
#include "bergy/tools/erase.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/tools/workbench.h"

namespace bergy::cli {
namespace {

void describe_erasure(const ErasurePlan& erasure) {
  const TableMetadata& metadata = *erasure.table.metadata;
  print_line(formatted("{} in {} match, deleted rows and old copies included.",
                       count_of(erasure.matching_rows, "stored row"),
                       count_of(erasure.matching_files, "file")));
  for (const std::string& file : erasure.unconfirmed_versions)
    print_line(
        formatted("This discards {}, a commit that the catalog does not know (see `bergy check`).", file));
  if (!erasure.drops_history) return;
  std::vector<std::string> refs;
  for (const auto& [name, ref] : metadata.refs) refs.push_back(name);
  print_line(formatted("This drops the whole history of {}: {}, from {} to {}.", erasure.table.name,
                       count_of(std::ssize(metadata.snapshots), "snapshot"),
                       describe_time(metadata.snapshots.front()->timestamp_ms),
                       describe_time(metadata.snapshots.back()->timestamp_ms)));
  print_line(formatted("These stay, with their other rows: {}.", join(refs, ", ")));
}

void report_unchecked(const std::vector<std::string>& files, const std::string& reason) {
  for (const std::string& location : files) print_line("not checked: " + location);
  if (!files.empty()) print_note("error: " + reason);
}

}  // namespace

int run_erase(const ToolFlags& flags) {
  Workbench bench(flags);
  const ErasurePlan erasure =
      plan_erasure(bench.catalog(), bench.table_named(flags.table), flags.where, bench.resources());
  describe_erasure(erasure);
  if (!bench.confirm("This cannot be undone. Erase?")) return kExitFailure;
  const ErasureProof proof = erasure.apply({flags.no_writers});
  print_line(formatted("Deleted {}. Read the {} in the {} that are left: none matches.",
                       count_of(proof.deleted_files, "file"), count_of(proof.read_rows, "row"),
                       count_of(proof.read_files, "data file")));
  report_unchecked(
      proof.recent_orphans,
      "no snapshot names these files, but a running writer may be about to. When none is running, "
      "erase again with --no-writers.");
  report_unchecked(
      proof.foreign_files,
      "these files lie in the table's folder and may hold rows, but the table did not write them. "
      "Delete or move them yourself.");
  report_unchecked(
      proof.dropped_tables,
      "these are dropped tables of the same name, which UNDROP TABLE can bring back with all their "
      "rows. Undrop each under another name, and erase from it or purge it.");
  return proof.is_complete() ? 0 : kExitFailure;
}

}  // namespace bergy::cli
