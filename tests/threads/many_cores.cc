// Preloaded into a program, makes the machine seem to have 64 cores.
#include <sched.h>
#include <sys/sysinfo.h>

namespace {
constexpr int kCores = 64;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
#pragma GCC visibility push(default)
extern "C" {

int get_nprocs() noexcept { return kCores; }

int sched_getaffinity(pid_t /*process*/, size_t size, cpu_set_t* cores) noexcept {
  CPU_ZERO_S(size, cores);
  for (int core = 0; core < kCores; ++core) CPU_SET_S(core, size, cores);
  return 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
