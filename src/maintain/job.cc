#include "maintain/job.h"

#include <algorithm>

#include "base/runtime/parallel.h"

namespace bergy::maintain {

WriteOptions Job::write_options() const {
  return {.snapshot_properties = summary,
          .memory_limit = resources.memory_limit,
          .spill_directory = resources.spill_directory,
          .cancelled = resources.cancelled};
}

void Job::check_cancelled() const {
  if (resources.cancelled && resources.cancelled())
    throw CancelledError("the work was cancelled; it can be run again");
}

void Stage::advance(int64_t amount) {
  job_.check_cancelled();
  if (!job_.resources.progress) return;
  const std::scoped_lock lock(mutex_);
  job_.resources.progress(name_, done_ += amount, total_);
}

void for_each_in_stage(const Job& job, const TableState& table, const std::string& stage, size_t count,
                       const std::function<void(size_t)>& work) {
  Stage progress(job, stage, static_cast<int64_t>(count));
  parallel_for_files(table.metadata->location, count, [&](size_t index) {
    work(index);
    progress.advance();
  });
}

std::vector<Namespace> all_namespaces(table::Catalog& catalog) {
  std::vector<Namespace> all = catalog.list_namespaces({});
  for (size_t i = 0; i < all.size(); ++i)
    std::ranges::move(catalog.list_namespaces(all[i]), std::back_inserter(all));
  return all;
}

}  // namespace bergy::maintain
