// A load whose files the caller has listed, and whose commit the caller makes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bergy/load.h"
#include "bergy/storage/file_io.h"

namespace bergy {

struct RejectedRow {
  /// Such as `orders.csv, line 7`.
  std::string place;
  std::string cause;
  /// As the file has it, or as JSON if that is not text.
  std::string text;
};

/// A load with its rows written, and nothing committed.
struct StagedLoad {
  Transaction& transaction;
  bool creates_table = false;
  std::span<const RejectedRow> rejected;
};

struct LoadHooks {
  /// Commits in the loader's place, as to add steps or other tables. It is called again for each rerun.
  std::function<void(const StagedLoad&)> commit;
  /// Bad rows go to `commit`, and not to a file. All the rows may then be bad.
  bool takes_rejects = false;
};

/// As `load`, for files that `find_matches` gave.
LoadResult load_listed(Catalog& catalog, const Identifier& table, std::span<const ListedFile> listed,
                       const LoadOptions& options, const LoadHooks& hooks = {});

}  // namespace bergy
