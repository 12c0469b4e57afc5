// Turns `--upsert` and the flags that go with it into the library's options.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bergy/upsert.h"

namespace bergy::cli {

/// The flags of `bergy load` for upserts and change feeds.
struct UpsertFlags {
  bool is_upsert = false;
  std::vector<std::string> keys;
  std::string operation_column;
  std::string ordering_column;
  bool equality_deletes = false;
  std::string missing_columns;
  bool rewrites_unchanged = false;
  std::string remember;
};

/// Nothing without `--upsert`.
std::optional<UpsertOptions> upsert_options(const UpsertFlags& flags);

}  // namespace bergy::cli
