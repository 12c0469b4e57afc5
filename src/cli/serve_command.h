// Runs `bergy serve`, the REST catalog, and `bergy access`, which manages its clients, roles and grants.
#pragma once

#include <string>

#include "cli/flags.h"
#include "server/options.h"

namespace bergy::cli {

struct ServeFlags {
  CatalogFlags catalog;
  server::ServerOptions options;
  int token_seconds = 3600;
  int request_seconds = 60;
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
  /// Whether `scope` names a table or a view.
  bool is_table = false;
  std::string role;
};

void run_access(const AccessFlags& flags);

}  // namespace bergy::cli
