#pragma once

#include "cli/result_printer.h"
#include "sql/session.h"

namespace bergy::cli {

/// Reads and runs statements until the user leaves. An error is printed, and ends nothing.
void run_shell(sql::Session& session, table::Catalog& catalog, OutputFormat format,
               const sql::Parameters& parameters);

}  // namespace bergy::cli
