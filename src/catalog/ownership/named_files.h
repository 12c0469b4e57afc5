// Walks a table's metadata tree to its files.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "bergy/engine/table_state.h"

namespace bergy::catalog {

enum class Reach : uint8_t {
  /// What this version needs. A manifest or manifest list that is gone is passed over.
  kNeeded,
  /// Also the files that its manifests list as deleted. Nothing may be gone.
  kNamed,
  /// The same without data and delete files, so that no manifest is read.
  kMetadata
};

/// Visits some files more than once, and one at a time. Throws if a file that it reads is damaged.
void for_each_file(const TableState& table, Reach reach,
                   const std::function<void(const std::string& location)>& visit);

}  // namespace bergy::catalog
