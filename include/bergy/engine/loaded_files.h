// Decides which files a load reads, and what it records of them in the table's record of progress.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/progress.h"
#include "bergy/storage/file_io.h"

namespace bergy {

/// Which of the files that were offered to `with_chosen_files` to read.
struct FileChoice {
  /// The positions of the files to read, in order.
  std::vector<size_t> chosen;
  /// For the WriteOptions of their rows. The caller may add values.
  std::shared_ptr<ProgressChange> progress;
  /// Of the files that the table has had: how many, and those that have changed since.
  int64_t loaded_before = 0;
  std::vector<std::string> changed;
};

/// Calls `load`, which writes and commits, with each file once. Pipes and empty files are not recorded.
/// The table need not exist yet.
///
/// With `wants_only_new`, it gets those that the branch has not had, each once, with a warning for those that
/// have changed, and is called again each time that another writer makes it fail. An empty file may be about
/// to be written, and is left for a later run. A pipe is an InvalidInputError.
void with_chosen_files(const Catalog& catalog, const Identifier& name, const std::string& branch,
                       std::span<const ListedFile> files, bool wants_only_new,
                       const std::function<void(FileChoice)>& load);

}  // namespace bergy
