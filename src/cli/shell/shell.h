// The interactive SQL prompt, which reads and runs statements until the user leaves.
#pragma once

#include "cli/output/result_printer.h"
#include "cli/tools/tree_command.h"
#include "sql/session/session.h"

namespace bergy::cli {

/// Reads and runs statements until the user leaves. An error is printed, and ends nothing.
void run_shell(sql::Session& session, NameScope scope, Presentation presentation,
               const sql::Parameters& parameters);

}  // namespace bergy::cli
