#pragma once

#include <CLI/CLI.hpp>

#include "cli/load_command.h"

namespace bergy::cli {

CLI::App& add_load(CLI::App& program, LoadFlags& flags);

}  // namespace bergy::cli
