// Runs `bergy check`: prints what is wrong with tables, and offers repairs.
#include "cli/tools/tools.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "bergy/engine/catalogs.h"
#include "bergy/engine/configuration.h"
#include "bergy/engine/messages.h"
#include "bergy/tools/check.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/tools/workbench.h"

namespace bergy::cli {
namespace {

void print_report_as_json(const CheckReport& report) {
  JsonWriter out;
  out.begin_object().key("table").string(report.table.name).key("ok").boolean(!report.has_errors());
  const Snapshot* whole = report.newest_whole();
  out.key("newest-whole-snapshot").raw(whole != nullptr ? std::to_string(whole->snapshot_id) : "null");
  out.key("manifests").integer(report.manifests).key("files").integer(report.files);
  out.key("findings").begin_array();
  for (const Finding& finding : report.findings) {
    const std::string message = with_flags(finding.message);
    out.begin_object().key("severity").string(finding.is_error ? "error" : "warning");
    out.key("code").string(finding.code).key("file").string(finding.file);
    out.key("message").string(is_valid_utf8(message) ? message : printable(message));
    out.key("snapshots").begin_array();
    for (const int64_t id : finding.snapshots) out.integer(id);
    out.end_array().end_object();
  }
  print_result(out.end_array().end_object().finish() + '\n');
}

std::string_view verdict_of(const CheckReport& report) {
  if (report.has_errors()) return "damaged";
  return report.has_damaged_history() ? "whole, but for its history" : "whole";
}

void print_report(const CheckReport& report) {
  for (const Finding& finding : report.findings)
    print_line(formatted("{}: {}: {} [{}]", finding.is_error ? "error" : "warning", finding.file,
                         with_flags(finding.message), finding.code));
  const auto errors = std::ranges::count(report.findings, true, &Finding::is_error);
  print_line(formatted("{}: {}; {} and {} in {} and {}", report.table.name, verdict_of(report),
                       count_of(errors, "error"), count_of(std::ssize(report.findings) - errors, "warning"),
                       count_of(report.manifests, "manifest"), count_of(report.files, "file")));
  if (errors == 0 || !report.table.metadata) return;
  const Snapshot* whole = report.newest_whole();
  if (whole == report.table.metadata->current_snapshot()) {
    print_line("The files of the current snapshot are whole.");
  } else {
    print_line(whole == nullptr ? "No earlier snapshot is whole."
                                : formatted("The newest whole one is {}.",
                                            describe_snapshot(*report.table.metadata, whole->snapshot_id)));
  }
}

bool offer(const Workbench& bench, const Repair& repair) {
  if (repair.steps.empty()) {
    print_note("bergy knows no fix for this.");
    return false;
  }
  for (const std::string& step : repair.steps) print_note(printable(step));
  if (!bench.confirm("Go ahead?")) return false;
  repair.apply();
  return true;
}

bool check_and_repair(Workbench& bench, const ToolFlags& flags, const Identifier& name) {
  constexpr int kMostRepairs = 3;  // One fix can bring the next fault to light.
  for (int repairs = 0;; ++repairs) {
    const CheckReport report = check_table(bench.catalog(), name, {flags.deep}, bench.resources());
    flags.json ? print_report_as_json(report) : print_report(report);
    if (!report.needs_repair() || !flags.repair || repairs == kMostRepairs) return !report.has_errors();
    if (!offer(bench, plan_repair(bench.catalog(), name, report, bench.resources()))) return false;
  }
}

}  // namespace

int run_check(const ToolFlags& flags) {
  Workbench bench(flags);
  if (flags.table.find('/') != std::string::npos && flags.table.find('`') == std::string::npos) {
    if (flags.repair) throw UsageError("--repair needs a table of the catalog, not a path");
    const Table table = load_static_table(flags.table, file_io_of(bench.catalog()), flags.moved);
    const CheckReport report = check_table(table, {flags.deep}, bench.resources());
    flags.json ? print_report_as_json(report) : print_report(report);
    return report.has_errors() ? kExitFailure : 0;
  }
  bool is_whole = true;
  int failure = 0;
  for (const Identifier& name : bench.tables_in(flags.table))
    attempt_on_table(name, failure, [&] { is_whole &= check_and_repair(bench, flags, name); });
  if (failure != 0) return is_whole ? failure : kExitFailure;
  if (!flags.table.empty() || !flags.repair || !is_whole) return is_whole ? 0 : kExitFailure;
  if (const auto database = describe_sql_catalog(catalog_options(flags.catalog))) {
    const Repair repair = plan_registration(bench.catalog(), database->warehouse);
    is_whole = repair.steps.empty() || offer(bench, repair);
  }
  return is_whole ? 0 : kExitFailure;
}

}  // namespace bergy::cli
