// Runs each function of bergy/tools/ as a job of the maintain layer, which the caller can cancel.
#include "api/access.h"
#include "base/files/paths.h"
#include "base/runtime/cancellation.h"
#include "maintain/check/check.h"
#include "maintain/erase/erase.h"
#include "maintain/hive/import.h"
#include "maintain/move/copy.h"
#include "maintain/upkeep.h"

namespace bergy {
namespace {

/// Made as a temporary, so that its scope lasts for the call that it is passed to.
struct RunningJob : maintain::Job {
  RunningJob(const bergy::Catalog& in, const Identifier& table, const Resources& allowed)
      : Job{api::internal(in), table, allowed}, scope(allowed.cancelled) {}

  CancelScope scope;
};

}  // namespace

CheckReport check_table(const Catalog& catalog, const Identifier& name, const CheckOptions& options,
                        const Resources& resources) {
  return maintain::check_table(RunningJob(catalog, name, resources), options.deep);
}

CheckReport check_table(const Table& table, const CheckOptions& options, const Resources& resources) {
  const CancelScope scope(resources.cancelled);
  return maintain::check_table({.resources = resources}, state_of(table), options.deep);
}

Repair plan_repair(const Catalog& catalog, const Identifier& name, const CheckReport& report,
                   const Resources& resources) {
  Repair repair = maintain::plan_repair(RunningJob(catalog, name, resources), report);
  repair.apply = [apply = std::move(repair.apply), cancelled = resources.cancelled] {
    const CancelScope scope(cancelled);
    apply();
  };
  return repair;
}

Repair plan_registration(const Catalog& catalog, const std::string& warehouse) {
  return maintain::plan_registration(api::internal(catalog), absolute_location(warehouse));
}

std::vector<UpkeepStep> maintain_table(const Catalog& catalog, const Identifier& name,
                                       const UpkeepOptions& options, const Resources& resources) {
  return maintain::maintain_table(RunningJob(catalog, name, resources), options);
}

ErasurePlan plan_erasure(const Catalog& catalog, const Identifier& name, const Expression& where,
                         const Resources& resources) {
  const auto erasure = std::make_shared<maintain::Erasure>(RunningJob(catalog, name, resources), where);
  ErasurePlan plan = erasure->plan();
  plan.apply = [erasure, cancelled = resources.cancelled](const EraseOptions& options) {
    const CancelScope scope(cancelled);
    erasure->require_still_allowed();
    return erasure->run(options.no_writers);
  };
  return plan;
}

CopyResult copy_table(const Catalog& source_catalog, const Identifier& source, const Catalog& target_catalog,
                      const Identifier& target, const CopyOptions& options, const Resources& resources) {
  return maintain::copy_table(RunningJob(source_catalog, source, resources),
                              {api::internal(target_catalog), target, resources}, options.location,
                              {.prunes = options.prune});
}

std::vector<CopiedObject> copy_namespace(const Catalog& source_catalog, const Namespace& source,
                                         const Catalog& target_catalog, const Namespace& target,
                                         const NamespaceCopyOptions& options, const Resources& resources) {
  return maintain::copy_namespace(RunningJob(source_catalog, {source, ""}, resources),
                                  {api::internal(target_catalog), {target, ""}, resources}, options);
}

bool relocate_table(const Catalog& catalog, const Identifier& name, const Resources& resources) {
  return maintain::relocate(RunningJob(catalog, name, resources));
}

int64_t relocate_catalog(const Catalog& catalog, const Resources& resources) {
  return maintain::relocate_catalog(RunningJob(catalog, {}, resources));
}

AddFilesResult import_table(const Catalog& catalog, const ImportSource& source, const Identifier& name,
                            const MigrateOptions& options, const Resources& resources) {
  const RunningJob job(catalog, name, resources);
  return maintain::import_table(job, maintain::find_source(*job.catalog, source), options);
}

AddFilesResult add_files(const Catalog& catalog, const ImportSource& source, const Identifier& name,
                         const AddFilesOptions& options, const Resources& resources) {
  const RunningJob job(catalog, name, resources);
  return maintain::add_files(job, maintain::find_source(*job.catalog, source), options);
}

AddFilesResult add_listed_files(Transaction& transaction, const std::vector<std::string>& locations,
                                bool checks_duplicates, const WriteOptions& options) {
  const CancelScope scope(options.cancelled);
  table::Transaction& inner = api::internal(transaction);
  return maintain::add_listed_files({inner.catalog(), inner.name(), {.cancelled = options.cancelled}}, inner,
                                    locations, checks_duplicates, options);
}

AddFilesResult replace_hive_table(const Catalog& catalog, const Identifier& name,
                                  const MigrateOptions& options, const HiveBackup& backup,
                                  const Resources& resources) {
  return maintain::replace_hive_table(RunningJob(catalog, name, resources), options, backup);
}

}  // namespace bergy
