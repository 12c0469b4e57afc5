// Declares the entry points of the table tools, and the flags that they share.
#pragma once

#include <string>
#include <vector>

#include "cli/flags.h"

namespace bergy::cli {

/// The flags of all the table tools; each takes some.
struct ToolFlags {
  CatalogFlags catalog;
  std::vector<std::string> attachments;
  std::string table;
  /// A copy's source, or the folder to migrate.
  std::string source;
  std::string location;
  std::string key_file;
  std::string key_id;
  std::string where;
  std::string from;
  std::string to;
  std::vector<std::string> properties;
  std::vector<std::string> types;
  int64_t limit = 20;
  bool json = false;
  bool deep = false;
  bool repair = false;
  bool apply = false;
  bool yes = false;
  bool no_writers = false;
  bool snapshot = false;
  bool moved = false;
  bool prune = false;
};

/// Each gives the exit status.
int run_check(const ToolFlags& flags);
int run_doctor(const ToolFlags& flags);
int run_maintain(const ToolFlags& flags);
int run_status(const ToolFlags& flags);
int run_erase(const ToolFlags& flags);
int run_diff(const ToolFlags& flags);
int run_copy(const ToolFlags& flags);
int run_relocate(const ToolFlags& flags);
int run_migrate(const ToolFlags& flags);
int run_create_key(const ToolFlags& flags);

}  // namespace bergy::cli
