#include "base/runtime/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace bergy {
namespace {

/// The file's first two numbers. What is absent, or is `max`, gives 0.
std::pair<int64_t, int64_t> numbers_in(const std::filesystem::path& file) {
  std::pair<int64_t, int64_t> numbers;
  std::ifstream(file) >> numbers.first >> numbers.second;
  return numbers;
}

}  // namespace

RuntimeLimits machine_limits(const std::filesystem::path& root) {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                      : sysconf(_SC_NPROCESSORS_ONLN);
  int64_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const auto limit_cores = [&](std::pair<int64_t, int64_t> allowance) {
    const auto [quota, period] = allowance;
    if (quota > 0 && period > 0) cores = std::min(cores, ((quota - 1) / period) + 1);
  };
  const auto limit_memory = [&](const std::filesystem::path& file) {
    if (const int64_t bytes = numbers_in(file).first; bytes > 0) memory = std::min(memory, bytes);
  };

  // Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers.
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string names, path;
       groups.ignore(INT16_MAX, ':') && getline(groups, names, ':') && getline(groups, path);) {
    const auto controls = [&](const char* name) {
      return (',' + names + ',').find(name) != std::string::npos;
    };
    // Up to the top, which is also where a container has its own group mounted.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      const auto folder = root / "sys/fs/cgroup" / names / group;
      if (names.empty()) {
        limit_cores(numbers_in(folder / "cpu.max"));
        limit_memory(folder / "memory.max");
      }
      if (controls(",cpu,"))
        limit_cores(
            {numbers_in(folder / "cpu.cfs_quota_us").first, numbers_in(folder / "cpu.cfs_period_us").first});
      if (controls(",memory,")) limit_memory(folder / "memory.limit_in_bytes");
      if (group.empty()) break;
    }
  }
  return {static_cast<int>(cores), memory};
}

int64_t resident_bytes() { return numbers_in("/proc/self/statm").second * sysconf(_SC_PAGESIZE); }

}  // namespace bergy
