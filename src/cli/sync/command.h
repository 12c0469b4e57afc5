// Runs `bergy sync`, which keeps tables current from a source.
#pragma once

#include <string>

#include "bergy/sync.h"
#include "cli/load/command.h"

namespace bergy::cli {

struct SyncFlags {
  std::string source;
  std::string target;
  /// What needs no parsing is put straight into this, with its lists not yet split at commas.
  SyncOptions options;
  /// The catalog, the properties, and how a folder's files are read.
  LoadFlags load;
};

void run_sync(const SyncFlags& flags);

}  // namespace bergy::cli
