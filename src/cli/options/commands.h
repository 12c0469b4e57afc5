// Lists the functions that add each command and its flags to the command line.
#pragma once

#include <CLI/CLI.hpp>
#include <map>

#include "cli/load/command.h"
#include "cli/serve_command.h"
#include "cli/shell/sql_command.h"
#include "cli/sync/command.h"
#include "cli/tools/tools.h"
#include "cli/tools/tree_command.h"

// Each declares a command and its help. Parsing fills in `flags`, which must last until then.
namespace bergy::cli {

CLI::App& add_sql(CLI::App& program, SqlFlags& flags);
CLI::App& add_load(CLI::App& program, LoadFlags& flags);
/// Those of `load` that say what the files' rows are, and which they replace.
void add_file_flags(CLI::App& app, LoadFlags& flags);
CLI::App& add_sync(CLI::App& program, SyncFlags& flags);
void add_tree(CLI::App& program, TreeFlags& flags);
CLI::App& add_serve(CLI::App& program, ServeFlags& flags);
CLI::App& add_access(CLI::App& program, AccessFlags& flags);
/// Gives the function that runs each.
std::map<const CLI::App*, int (*)(const ToolFlags&)> add_tools(CLI::App& program, ToolFlags& flags);

}  // namespace bergy::cli
