// Decides which files a load reads, and what it records of them in the table's record of progress.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bergy/engine/file_io.h"
#include "bergy/progress.h"
#include "table/catalog.h"

namespace bergy::api {

struct FileChoice {
  /// The positions of the files to read, in order.
  std::vector<size_t> chosen;
  /// For the write of their rows.
  std::shared_ptr<const ProgressChange> progress;
  /// Of the files that the table has had: how many, and those that have changed since.
  int64_t loaded_before = 0;
  std::vector<std::string> changed;
};

/// Calls `load` with each file once, of which pipes and empty ones are not recorded.
///
/// With `wants_only_new`, it gets those that the branch has not had, each once, with a warning for those that
/// have changed, and is called again each time that another writer makes it fail. An empty file may be about
/// to be written, and is left for a later run. A pipe is an InvalidInputError.
void with_chosen_files(table::Catalog& catalog, const Identifier& name, const std::string& branch,
                       std::span<const ListedFile> files, bool wants_only_new,
                       const std::function<void(FileChoice)>& load);

}  // namespace bergy::api
