#include "rows/index/kept_deletes.h"

#include "base/runtime/cache.h"
#include "bergy/spec/manifests.h"
#include "data/read/deletes/delete_cache.h"
#include "rows/index/opened_file.h"
#include "rows/write/delete_files.h"

namespace bergy::rows {

KeptDeletes::KeptDeletes(std::string name) : name_(std::move(name)), earlier_(cache::find<Sets>(name_)) {}

std::string KeptDeletes::contents_of(const ScanContext& context, const DataFile& deletes) {
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = contents_.find(deletes.path); known != contents_.end()) return known->second;
  }
  const OpenedFile file(context, deletes);
  const std::scoped_lock lock(mutex_);
  return contents_.try_emplace(deletes.path, file.contents).first->second;
}

std::vector<KeptDeletes::Positions> KeptDeletes::of(const ScanContext& context, const ScanTask& task) {
  std::vector<Positions> sets;
  for (const data::DeleteFile& deletes : task.deletes) {
    if (deletes->content != FileContent::kPositionDeletes) continue;
    const bool may_last = !deletes->is_deletion_vector() && deletes->record_count >= kFewestLastingDeletes &&
                          referenced_data_file(*deletes) == task.file.path;
    const std::string contents = may_last ? contents_of(context, *deletes) : "";
    const std::string key = contents + " " + task.file.path;
    Positions set = earlier_ && earlier_->contains(key)
                        ? earlier_->at(key)
                        : context.deletes().positions(context, deletes, task.file.path);
    if (!set) continue;
    if (!contents.empty()) {
      const std::scoped_lock lock(mutex_);
      used_.emplace(key, set);
    }
    sets.push_back(std::move(set));
  }
  return sets;
}

void KeptDeletes::save() const {
  if (used_.empty()) return cache::remove(name_);
  int64_t bytes = 0;
  for (const auto& [key, set] : used_) bytes += static_cast<int64_t>(key.size() + set->getSizeInBytes());
  cache::add(name_, std::make_shared<Sets>(used_), bytes);
}

}  // namespace bergy::rows
