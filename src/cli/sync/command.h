// Runs `bergy sync`, which keeps tables current from a source.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bergy/sync.h"
#include "cli/load/command.h"

namespace bergy::cli {

struct SyncFlags {
  std::string source;
  std::string target;
  /// What needs no parsing is put straight into this, with its lists not yet split at commas.
  SyncOptions options;
  /// The catalog, and how a folder's files are read.
  LoadFlags load;
  bool has_folder_flags = false;

  std::string commit_every;
  std::string commit_size;
  std::string rejects;
  std::vector<std::string> properties;
  std::vector<std::string> kafka;
  std::string metrics_host = "127.0.0.1";
  std::optional<int> metrics_port;
};

void run_sync(const SyncFlags& flags);

}  // namespace bergy::cli
