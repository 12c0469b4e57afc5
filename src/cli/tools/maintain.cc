// Runs `bergy maintain`: prints the upkeep that each table needs, and with --apply does it.
#include "cli/tools/tools.h"

#include <chrono>
#include <ranges>

#include "base/formatted.h"
#include "base/json.h"
#include "base/units.h"
#include "bergy/error.h"
#include "bergy/tools/maintain.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/tools/workbench.h"

namespace bergy::cli {
namespace {

void print_step(const UpkeepStep& step, bool is_applied) {
  print_line(formatted("  {}: {}", step.procedure, describe(step)));
  constexpr int64_t kMostFilesShown = 20;
  for (const std::string& file : step.deleted_files | std::views::take(kMostFilesShown))
    print_line(formatted("    {} {}", is_applied ? "deleted" : "deletes", file));
  if (const int64_t rest = std::ssize(step.deleted_files) - kMostFilesShown; rest > 0)
    print_line(formatted("    and {} more, which --json names", rest));
}

void print_upkeep_as_json(const Identifier& name, bool is_applied, const TableHealth& health,
                          const std::vector<UpkeepStep>& steps) {
  JsonWriter out;
  out.begin_object().key("table").string(name.to_string()).key("applied").boolean(is_applied);
  out.key("data-files").integer(health.data_files).key("data-bytes").integer(health.data_bytes);
  out.key("delete-files").integer(health.delete_files).key("manifests").integer(health.manifests);
  out.key("snapshots").integer(health.snapshots).key("steps").begin_array();
  for (const UpkeepStep& step : steps) {
    out.begin_object().key("procedure").string(step.procedure).key("subject").string(step.subject);
    out.key("before").integer(step.before).key("after").integer(step.after);
    out.key("rewritten-bytes").integer(step.rewritten_bytes).key("freed-bytes").integer(step.freed_bytes);
    out.key("deleted-files").strings(step.deleted_files).end_object();
  }
  print_result(out.end_array().end_object().finish() + '\n');
}

/// Returns whether there was anything to do.
bool maintain_one(Workbench& bench, const Identifier& name, const ToolFlags& flags) {
  const TableHealth health = measure_health(state_of(bench.catalog().load_table(name)));
  UpkeepOptions options{.apply = flags.apply};
  if (!flags.json) {
    print_line(formatted("{}: {} in {}, {}, {}, {}", name.to_string(), describe_size(health.data_bytes),
                         count_of(health.data_files, "data file"),
                         count_of(health.delete_files, "delete file"), count_of(health.manifests, "manifest"),
                         count_of(health.snapshots, "snapshot")));
    options.on_step = [&](const UpkeepStep& step) { print_step(step, flags.apply); };
  }
  const auto began = std::chrono::steady_clock::now();
  const std::vector<UpkeepStep> steps = maintain_table(bench.catalog(), name, options, bench.resources());
  if (flags.json) {
    print_upkeep_as_json(name, flags.apply, health, steps);
  } else if (steps.empty()) {
    print_line(is_maintenance_enabled(bench.catalog(), name) ? "  nothing to do"
                                                             : "  a policy turns its maintenance off");
  } else if (flags.apply) {
    const auto took = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - began);
    print_line("  done in " + describe_duration(took.count()));
  }
  return !steps.empty();
}

}  // namespace

int run_maintain(const ToolFlags& flags) {
  Workbench bench(flags);
  int status = 0;
  bool has_work = false;
  for (const Identifier& name : bench.tables_in(flags.table)) {
    attempt_on_table(name, status, [&] { has_work |= maintain_one(bench, name, flags); });
  }
  if (has_work && !flags.apply && !flags.json)
    print_note("Nothing was changed. To carry this out, give --apply.");
  return status;
}

}  // namespace bergy::cli
