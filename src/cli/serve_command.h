// Runs `bergy serve`, the REST catalog, and `bergy access`, which manages its clients and grants.
#pragma once

#include <string>

#include "cli/flags.h"
#include "server/options.h"

namespace bergy::cli {

struct ServeFlags {
  CatalogFlags catalog;
  server::ServerOptions options;
  int token_seconds = 3600;
};

/// Returns after SIGINT, SIGTERM or SIGHUP.
void run_serve(const ServeFlags& flags);

struct AccessFlags {
  CatalogFlags catalog;
  /// The subcommand.
  std::string action;
  std::string principal;
  std::string right;
  std::string scope;
};

void run_access(const AccessFlags& flags);

}  // namespace bergy::cli
