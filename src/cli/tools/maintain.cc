// Runs `bergy maintain`: prints the upkeep that each table needs, and with --apply does it.
#include "cli/tools/tools.h"

#include <ranges>

#include "base/formatted.h"
#include "base/json.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/tools/workbench.h"
#include "maintain/health.h"

namespace bergy::cli {
namespace {

std::string describe_treatment(const maintain::Treatment& step) {
  std::string text =
      formatted("  {}: {} to {}", step.procedure, count_of(step.before, step.subject), step.after);
  if (step.rewritten_bytes > 0) text += ", rewriting " + describe_size(step.rewritten_bytes);
  if (step.freed_bytes > 0) text += ", freeing " + describe_size(step.freed_bytes);
  return text;
}

void print_treatment(const maintain::Treatment& step, bool is_applied) {
  constexpr int64_t kMostFilesShown = 20;
  print_line(describe_treatment(step));
  for (const std::string& file : step.deleted_files | std::views::take(kMostFilesShown))
    print_line(formatted("    {} {}", is_applied ? "deleted" : "deletes", file));
  if (const int64_t rest = std::ssize(step.deleted_files) - kMostFilesShown; rest > 0)
    print_line(formatted("    and {} more, which --json names", rest));
}

/// Returns whether there was anything to do.
bool maintain_one(const maintain::Job& job, const ToolFlags& flags) {
  const maintain::Health health = maintain::measure_health(job.load());
  if (!flags.json) {
    print_line(formatted("{}: {} in {}, {}, {}, {}", job.name.to_string(), describe_size(health.data_bytes),
                         count_of(health.data_files, "data file"),
                         count_of(health.delete_files, "delete file"), count_of(health.manifests, "manifest"),
                         count_of(health.snapshots, "snapshot")));
  }
  JsonWriter out;
  out.begin_object()
      .key("table")
      .string(job.name.to_string())
      .key("applied")
      .boolean(flags.apply)
      .key("data-files")
      .integer(health.data_files);
  out.key("data-bytes")
      .integer(health.data_bytes)
      .key("delete-files")
      .integer(health.delete_files)
      .key("manifests")
      .integer(health.manifests);
  out.key("snapshots").integer(health.snapshots).key("steps").begin_array();
  bool has_work = false;
  maintain::maintain_table(job, flags.apply, [&](const maintain::Treatment& step) {
    has_work = true;
    if (!flags.json) print_treatment(step, flags.apply);
    out.begin_object()
        .key("procedure")
        .string(step.procedure)
        .key("subject")
        .string(step.subject)
        .key("before")
        .integer(step.before);
    out.key("after")
        .integer(step.after)
        .key("rewritten-bytes")
        .integer(step.rewritten_bytes)
        .key("freed-bytes")
        .integer(step.freed_bytes)
        .key("deleted-files")
        .strings(step.deleted_files)
        .end_object();
  });
  if (flags.json) {
    print_result(out.end_array().end_object().finish() + '\n');
  } else if (!has_work) {
    print_line("  nothing to do");
  }
  return has_work;
}

}  // namespace

int run_maintain(const ToolFlags& flags) {
  Workbench bench(flags);
  int status = 0;
  bool has_work = false;
  for (const Identifier& name : bench.tables_in(flags.table)) {
    try {
      has_work |= maintain_one(bench.job_for(name), flags);
    } catch (const CancelledError&) {
      throw;
    } catch (const Error& error) {
      // One table's trouble must not leave the others without care.
      const int failure = report_error(error, "", name.to_string());
      if (status != kExitFailure) status = failure;
    }
  }
  if (has_work && !flags.apply && !flags.json)
    print_note("Nothing was changed. To carry this out, give --apply.");
  return status;
}

}  // namespace bergy::cli
