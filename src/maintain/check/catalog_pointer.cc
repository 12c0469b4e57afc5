// Finds and mends a catalog that points behind its table, as after it was restored from a backup.
#include "maintain/check/check.h"

#include <algorithm>
#include <chrono>

#include "base/formatted.h"
#include "base/plural.h"
#include "base/runtime/cancellation.h"
#include "bergy/spec/value_text.h"
#include "catalog/metadata_files.h"
#include "catalog/ownership/hidden_versions.h"
#include "storage/objects/object_file_io.h"

namespace bergy::maintain {
namespace {

/// A writer stores its metadata file before it tells the catalog, so a new one gets time to land.
std::vector<catalog::HiddenVersion> lasting_hidden_versions(const Job& job, const TableState& table) {
  constexpr int64_t kCommitMs = 1000;
  std::vector<catalog::HiddenVersion> first = catalog::hidden_versions(*job.catalog, job.name, table);
  if (std::ranges::all_of(first, &catalog::HiddenVersion::is_certain)) return first;
  cancellable_sleep(std::chrono::milliseconds(kCommitMs));
  std::vector<catalog::HiddenVersion> lasting = catalog::hidden_versions(*job.catalog, job.name, table);
  const auto file_of = [](const catalog::HiddenVersion& version) { return version.state.metadata_location; };
  std::erase_if(lasting, [&](const catalog::HiddenVersion& version) {
    return std::ranges::count(first, file_of(version), file_of) == 0;
  });
  return lasting;
}

Finding finding_of(const catalog::HiddenVersion& version) {
  std::string message = formatted(
      "the catalog does not know this version of {}, {}: it was restored from a backup, or another catalog "
      "has "
      "the table too",
      describe_time(version.state.metadata->last_updated_ms),
      version.is_ahead ? "which is newer than its own" : "and has had other commits since");
  if (!version.is_certain) message += ", or a writer died as it committed";
  message += version.is_ahead ? ". `tools.plan_repair` goes on from it" : ". iceberg_scan reads it";
  return {.is_error = version.is_ahead && version.is_certain,
          .code = std::string(version.is_ahead ? kCatalogBehind : "hidden-commits"),
          .file = version.state.metadata_location,
          .message = std::move(message)};
}

}  // namespace

CheckReport check_table(const Job& job, bool is_deep) try {
  const CacheBypass for_metadata_files;
  CheckReport report = check_table(job, job.load(), is_deep);
  std::vector<Finding> findings;
  for (const catalog::HiddenVersion& version : lasting_hidden_versions(job, report.table))
    findings.push_back(finding_of(version));
  report.findings.insert(report.findings.begin(), findings.begin(), findings.end());
  std::ranges::stable_partition(report.findings, &Finding::is_error);
  return report;
} catch (const catalog::UnreadableMetadataError& error) {
  return {.table = {job.name.to_string()},
          .findings = {{true, "damaged-metadata", error.location, error.what()}}};
}

Repair plan_catching_up(const Job& job, const std::string& current, const TableState& newer) {
  const int64_t commits =
      catalog::metadata_version(newer.metadata_location) - catalog::metadata_version(current);
  return {{formatted("Go forward to {}, which brings back {}. Do not if another catalog still uses it.",
                     newer.metadata_location, count_of(commits, "commit"))},
          [job, current, newer] {
            TableMetadata next = *newer.metadata;
            next.metadata_log.push_back({next.last_updated_ms, newer.metadata_location});
            job.catalog->replace_metadata(job.name, {job.name.to_string(), current, newer.metadata, newer.io},
                                          next);
          }};
}

}  // namespace bergy::maintain
