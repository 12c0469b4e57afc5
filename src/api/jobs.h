// Runs a maintenance job on a public Table, and refreshes the handle afterwards.
#pragma once

#include "api/handles.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "bergy/error.h"
#include "maintain/job.h"

namespace bergy::api {

/// Calls `work` with a job on the table as it is now and with the arguments, and then moves the handle on.
template <typename Work, typename... Arguments>
auto run_job(Table& table, const Resources& resources, const Work& work, const Arguments&... arguments) {
  const CancelScope scope(resources.cancelled);
  table.transaction();             // For its error, if the table has no catalog.
  Access::impl(table)->refresh();  // Likewise, if the name is now another table's.
  const auto& handle = Access::impl(table);
  auto result = work(maintain::Job{handle->catalog, handle->name, resources}, arguments...);
  try {
    const FinishScope finish;
    Access::impl(table)->refresh();
  } catch (const Error& error) {
    // An error would tell the caller that the work had not been committed.
    warn("the work on " + table.name() +
         " is done, but the table could not be loaded again: " + error.what());
  }
  return result;
}

}  // namespace bergy::api
