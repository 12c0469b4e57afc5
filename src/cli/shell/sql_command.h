// Runs `bergy sql` on a command, a script or standard input, or starts the shell.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace bergy::cli {

struct SqlFlags {
  CatalogFlags catalog;
  std::vector<std::string> attachments;
  std::optional<std::string> command;
  std::optional<std::string> file;
  std::string format = "table";
  std::string dialect = "bergy";
  bool no_cut = false;
  std::vector<std::string> parameters;
};

/// Returns the exit status.
int run_sql(const SqlFlags& flags);

}  // namespace bergy::cli
