// Runs `bergy check`: prints what is wrong with tables, and offers repairs.
#include "cli/tools/tools.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/json.h"
#include "base/text.h"
#include "bergy/engine/configuration.h"
#include "catalog/metadata_files.h"
#include "catalog/static_table.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "cli/tools/workbench.h"
#include "maintain/check/catalog_pointer.h"
#include "maintain/check/repair.h"
#include "table/commit/operation.h"

namespace bergy::cli {
namespace {

using maintain::CheckReport;
using maintain::Finding;

const Snapshot* whole_snapshot(const CheckReport& report) {
  const Snapshot* current = report.table.metadata ? report.table.metadata->current_snapshot() : nullptr;
  return current != nullptr ? report.newest_whole(current->snapshot_id) : nullptr;
}

void print_report_as_json(const CheckReport& report) {
  JsonWriter out;
  out.begin_object().key("table").string(report.table.name).key("ok").boolean(!report.has_errors());
  const Snapshot* whole = whole_snapshot(report);
  out.key("newest-whole-snapshot").raw(whole != nullptr ? std::to_string(whole->snapshot_id) : "null");
  out.key("manifests")
      .integer(report.manifests)
      .key("files")
      .integer(report.files)
      .key("findings")
      .begin_array();
  for (const Finding& finding : report.findings) {
    out.begin_object()
        .key("severity")
        .string(finding.is_error ? "error" : "warning")
        .key("code")
        .string(finding.code)
        .key("file")
        .string(finding.file);
    out.key("message")
        .string(is_valid_utf8(finding.message) ? finding.message : printable(finding.message))
        .key("snapshots")
        .begin_array();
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
                         finding.message, finding.code));
  const auto errors = std::ranges::count(report.findings, true, &Finding::is_error);
  print_line(formatted("{}: {}; {} and {} in {} and {}", report.table.name, verdict_of(report),
                       count_of(errors, "error"), count_of(std::ssize(report.findings) - errors, "warning"),
                       count_of(report.manifests, "manifest"), count_of(report.files, "file")));
  if (errors == 0 || !report.table.metadata) return;
  const Snapshot* whole = whole_snapshot(report);
  if (whole == report.table.metadata->current_snapshot()) {
    print_line("The files of the current snapshot are whole.");
  } else {
    print_line(whole == nullptr
                   ? "No earlier snapshot is whole."
                   : formatted("The newest whole one is {}.",
                               table::describe_snapshot(*report.table.metadata, whole->snapshot_id)));
  }
}

CheckReport check_named(const maintain::Job& job, bool is_deep) {
  try {
    CheckReport report = maintain::check_table(job, job.load(), is_deep);
    maintain::check_catalog_pointer(job, report);
    return report;
  } catch (const catalog::UnreadableMetadataError& error) {
    return {.table = {job.name.to_string()},
            .findings = {{true, "damaged-metadata", error.location, error.what()}}};
  }
}

const Finding* find_catalog_behind(const CheckReport& report) {
  const auto found = std::ranges::find(report.findings, maintain::kCatalogBehind, &Finding::code);
  return found != report.findings.end() ? &*found : nullptr;
}

maintain::Repair first_repair(const maintain::Job& job, const CheckReport& report) {
  const TableState& table = report.table;
  if (!table.metadata) return maintain::plan_earlier_metadata(job, report.findings.front().file);
  // Files that seem to be missing may only have expired since.
  if (const Finding* behind = find_catalog_behind(report))
    return maintain::plan_catching_up(job, table.metadata_location,
                                      catalog::read_table(table.name, behind->file, table.io));
  return maintain::plan_repair(job, report);
}

bool offer(const Workbench& bench, const maintain::Repair& repair) {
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
  // One fix can bring the next fault to light: first the metadata file, then its counters, then the
  // snapshots.
  constexpr int kMostRepairs = 3;
  const maintain::Job job = bench.job_for(name);
  for (int repairs = 0;; ++repairs) {
    const CheckReport report = check_named(job, flags.deep);
    flags.json ? print_report_as_json(report) : print_report(report);
    const bool is_damaged =
        report.has_errors() || report.has_damaged_history() || find_catalog_behind(report) != nullptr;
    if (!is_damaged || !flags.repair || repairs == kMostRepairs) return !report.has_errors();
    if (!offer(bench, first_repair(job, report))) return false;
  }
}

}  // namespace

int run_check(const ToolFlags& flags) {
  Workbench bench(flags);
  if (flags.table.find('/') != std::string::npos && flags.table.find('`') == std::string::npos) {
    if (flags.repair) throw UsageError("--repair needs a table of the catalog, not a path");
    const CheckReport report = maintain::check_table(
        bench.job_for({}), catalog::load_static_table(flags.table, flags.moved, bench.catalog()->file_io()),
        flags.deep);
    flags.json ? print_report_as_json(report) : print_report(report);
    return report.has_errors() ? kExitFailure : 0;
  }
  bool is_whole = true;
  for (const Identifier& name : bench.tables_in(flags.table))
    is_whole &= check_and_repair(bench, flags, name);
  if (!flags.table.empty() || !flags.repair || !is_whole) return is_whole ? 0 : kExitFailure;
  if (const auto database = describe_sql_catalog(catalog_options(flags.catalog))) {
    const maintain::Repair repair = maintain::plan_registration(bench.catalog(), database->warehouse);
    is_whole = repair.steps.empty() || offer(bench, repair);
  }
  return is_whole ? 0 : kExitFailure;
}

}  // namespace bergy::cli
