// How every command declares its options.
#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "cli/flags.h"

namespace bergy::cli {

/// An option that may be repeated, and takes one value each time, so that it never swallows a file's name.
CLI::Option* add_repeated(CLI::App& app, const char* name, std::vector<std::string>& values,
                          const char* value_name, const char* help);

/// An empty value, as from a shell variable that is not set, must not pass for no option at all.
CLI::Option* add_text(CLI::App& app, const char* name, std::string& value, const char* value_name,
                      const char* help);

/// For `transform`. CLI11 alone would read `010` as eight, and an empty value as no option at all.
CLI::Validator whole_number(int64_t least, int64_t most = INT64_MAX);

CLI::App& add_command(CLI::App& program, const char* name, const char* help, const char* examples);
void add_catalog_flags(CLI::App& app, CatalogFlags& flags);
/// --threads and --memory-limit, which set the process's Runtime.
void add_limit_flags(CLI::App& app);

}  // namespace bergy::cli
