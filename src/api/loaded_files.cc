#include "bergy/engine/loaded_files.h"

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "api/access.h"
#include "base/files/location.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/plural.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "bergy/engine/transactions.h"
#include "bergy/error.h"
#include "table/progress/record.h"

namespace bergy {
namespace {

bool is_pipe(const std::string& location) {
  std::error_code gone;
  return location == "-" || (is_local(location) && std::filesystem::is_other(local_path(location), gone));
}

bool can_be_recorded(const ListedFile& file) { return file.size > 0 && !is_pipe(file.location); }

/// The files that can be recorded, each under the one name that all its spellings have.
struct Recordable {
  std::vector<LoadedFile> files;
  std::vector<size_t> positions;
};

Recordable recordable_among(std::span<const ListedFile> files) {
  Recordable recordable;
  std::unordered_set<std::string> seen;
  for (size_t i = 0; i < files.size(); ++i) {
    throw_if_cancelled();
    const ListedFile& file = files[i];
    if (!can_be_recorded(file)) continue;
    std::string name = Location::real(file.location).text();
    if (!seen.insert(name).second) continue;
    recordable.files.push_back({std::move(name), file.size, file.modified_ms});
    recordable.positions.push_back(i);
  }
  return recordable;
}

void warn_of_changed_files(std::span<const std::string> changed) {
  constexpr size_t kMostNamed = 10;
  for (const std::string& file : changed.first(std::min(changed.size(), kMostNamed)))
    warn(formatted("{} has changed since it was loaded, and is not loaded again", file));
  if (changed.size() > kMostNamed)
    warn(formatted("so have {}", count_of(static_cast<int64_t>(changed.size() - kMostNamed), "more file")));
}

FileChoice choose_all_files(std::span<const ListedFile> files) {
  Recordable recordable = recordable_among(files);
  FileChoice choice{
      .progress = std::make_shared<ProgressChange>(ProgressChange{.files = std::move(recordable.files)})};
  for (size_t i = 0; i < files.size(); ++i) {
    if (std::ranges::binary_search(recordable.positions, i) || !can_be_recorded(files[i]))
      choice.chosen.push_back(i);
  }
  return choice;
}

FileChoice choose_new_files(const std::optional<TableState>& table, const std::string& branch,
                            std::span<const ListedFile> files) {
  using FileState = table::ProgressRecord::FileState;
  for (const ListedFile& file : files) {
    if (file.size == 0 && is_pipe(file.location)) {
      throw InvalidInputError(
          formatted("`options.new_files` knows files by their names, and {} is a pipe; give it an "
                    "`options.idempotency_key` instead",
                    file.location == "-" ? "standard input" : file.location));
    }
  }
  Recordable recordable = recordable_among(files);
  const std::vector<FileState> states =
      table ? table::ProgressRecord(*table, branch).states_of(recordable.files)
            : std::vector(recordable.files.size(), FileState::kNew);
  const auto progress = std::make_shared<ProgressChange>(ProgressChange{.only_new_files = true});
  FileChoice choice{.progress = progress};
  for (size_t i = 0; i < states.size(); ++i) {
    if (states[i] == FileState::kNew) {
      choice.chosen.push_back(recordable.positions[i]);
      progress->files.push_back(std::move(recordable.files[i]));
      continue;
    }
    ++choice.loaded_before;
    if (states[i] == FileState::kChanged) choice.changed.push_back(files[recordable.positions[i]].location);
  }
  warn_of_changed_files(choice.changed);
  return choice;
}

void rerun_if_overtaken(table::Catalog& catalog, const Identifier& name,
                        const std::function<void(const std::optional<TableState>&)>& load) {
  for (Reruns reruns;;) {
    const std::optional<TableState> seen = catalog.find_table(name, nullptr);
    try {
      return load(seen);
    } catch (const ConflictError&) {
      if (!reruns.wait()) throw;
    } catch (const NotFoundError&) {
      // An expiry or an erasure may have deleted files of the version that the load began with.
      const std::optional<TableState> now = catalog.find_table(name, nullptr);
      if (!now || (seen && seen->metadata_location == now->metadata_location) || !reruns.wait()) throw;
    }
  }
}

}  // namespace

void with_chosen_files(const Catalog& catalog, const Identifier& name, const std::string& branch,
                       std::span<const ListedFile> files, bool wants_only_new,
                       const std::function<void(FileChoice)>& load) {
  if (!wants_only_new) return load(choose_all_files(files));
  rerun_if_overtaken(*api::internal(catalog), name, [&](const std::optional<TableState>& state) {
    load(choose_new_files(state, branch, files));
  });
}

}  // namespace bergy
