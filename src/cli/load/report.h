// Tells the user what a load inferred and wrote, or would write.
#pragma once

#include <string>

#include "cli/load/command.h"

namespace bergy::cli {

/// Says what was inferred and what was written. For a dry run that is the result, and goes to stdout.
void report_load(const LoadResult& result, const std::string& table, const LoadFlags& flags);

}  // namespace bergy::cli
