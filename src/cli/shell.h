#pragma once

#include "cli/result_printer.h"
#include "cli/tree_command.h"
#include "sql/session.h"

namespace bergy::cli {

/// Reads and runs statements until the user leaves. An error is printed, and ends nothing.
void run_shell(sql::Session& session, NameScope scope, OutputFormat format,
               const sql::Parameters& parameters);

}  // namespace bergy::cli
