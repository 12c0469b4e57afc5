// Generates the scripts by which a shell completes bergy's commands and flags.
#pragma once

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace bergy::cli {

/// Adds `bergy completions SHELL`. Parsing it prints a script for all the program's commands, and then throws
/// CLI::Success, as --help does.
void add_completions(CLI::App& program);

}  // namespace bergy::cli
