// Finds the cores and memory that this process may use.
#pragma once

#include <filesystem>

#include "bergy/runtime.h"

namespace bergy {

/// The least of what the machine has, the process's CPU affinity, and the limits of its cgroup (version 1 or
/// 2) and of those above that. `root` is where /proc and /sys are.
RuntimeLimits machine_limits(const std::filesystem::path& root = "/");

/// The memory that the process has now.
int64_t resident_bytes();

}  // namespace bergy
