#include "table/commit/owned_files.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "bergy/engine/errors.h"

namespace bergy::table {
namespace {

bool may_any_exist(FileIO& io, std::span<const std::string> locations) {
  try {
    return std::ranges::any_of(locations, [&](const std::string& location) { return io.exists(location); });
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

void OwnedFiles::own(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  files_.try_emplace(location);
}

void OwnedFiles::need(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  if (const auto file = files_.find(location); file != files_.end()) file->second.needed = true;
}

void OwnedFiles::begin_attempt() {
  const std::scoped_lock lock(mutex_);
  for (auto& [location, use] : files_) use.needed = false;
}

void OwnedFiles::list_needed(std::vector<std::string>& locations) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [location, use] : files_) {
    if (use.needed) locations.push_back(location);
  }
}

void OwnedFiles::take_unsynced(std::vector<std::string>& locations) {
  const std::scoped_lock lock(mutex_);
  for (auto& [location, use] : files_) {
    if (use.needed && !std::exchange(use.synced, true)) locations.push_back(location);
  }
}

void OwnedFiles::collect_garbage(bool committed, std::vector<std::string>& locations) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [location, use] : files_) {
    if (!committed || !use.needed) locations.push_back(location);
  }
}

void remove_empty_folders(const TableState& table, std::span<const std::string> locations) {
  std::set<std::string_view> folders;
  for (const std::string& location : locations) {
    if (is_local(location)) folders.insert(parent_of(location));
  }
  for (std::string_view folder : folders) {
    while (Location(table.metadata->location).contains(Location(folder)) &&
           table.io->remove_directory_if_empty(std::string(folder))) {
      folder = parent_of(folder);
    }
  }
}

void remove_files(const TableState& table, std::span<const std::string> locations) noexcept {
  try {
    const FinishScope finish;
    try {
      // In parts, so that Ctrl-C can end the purge of a large table.
      constexpr size_t kFilesAtOnce = 1000;
      std::exception_ptr failure;
      for (size_t done = 0; done < locations.size(); done += kFilesAtOnce) {
        if (done > 0) throw_if_cancelled();
        try {
          table.io->remove_all(locations.subspan(done, std::min(kFilesAtOnce, locations.size() - done)));
        } catch (const Error&) {
          if (!failure) failure = std::current_exception();
        }
      }
      if (failure) std::rethrow_exception(failure);
    } catch (const Error& error) {
      // Credentials that may not delete have often been refused the write as well.
      const bool is_denied = dynamic_cast<const AccessDeniedError*>(&error) != nullptr;
      if (!is_denied || may_any_exist(*table.io, locations))
        warn(formatted("unused files of {} are left behind: {}", table.name, error.what()));
    }
    remove_empty_folders(table, locations);
  } catch (...) {  // NOLINT(bugprone-empty-catch): even the warning failed, and unused files do no harm.
  }
}

}  // namespace bergy::table
