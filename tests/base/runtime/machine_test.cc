#include "base/runtime/machine.h"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "support/temp_dir.h"

namespace bergy {
namespace {

/// The threads and the memory, on a machine with these files under /sys/fs/cgroup.
std::pair<int, int64_t> limits_with(const std::string& groups, std::map<std::string, std::string> files) {
  const test::TempDir folder;
  const std::filesystem::path root = folder / "root";
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const auto path = (root / "sys/fs/cgroup" / name).lexically_normal();
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }
  const RuntimeLimits limits = machine_limits(root);
  return {limits.threads, limits.memory_limit};
}

const std::pair<int, int64_t> kOneCoreAndAMegabyte{1, 1'000'000};

TEST(MachineLimits, TakeTheLeastOfAVersion2GroupAndThoseAboveIt) {
  EXPECT_EQ(limits_with("0::/pod/job", {{"pod/job/cpu.max", "50000 100000"},
                                        {"pod/cpu.max", "max 100000"},
                                        {"pod/job/memory.max", "2000000"},
                                        {"pod/memory.max", "1000000"}}),
            kOneCoreAndAMegabyte);
}

TEST(MachineLimits, FindAVersion1GroupThatAContainerSeesAtTheTop) {
  EXPECT_EQ(limits_with("5:memory:/docker/a:b\n4:cpu,cpuacct:/docker/a:b\n0::/",
                        {{"cpu,cpuacct/cpu.cfs_quota_us", "100000"},
                         {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
                         {"memory/memory.limit_in_bytes", "1000000"}}),
            kOneCoreAndAMegabyte);
}

TEST(MachineLimits, AreTheMachinesWhereGroupsSetNone) {
  const auto machine = limits_with("", {});
  EXPECT_GT(machine.second, kOneCoreAndAMegabyte.second);
  EXPECT_EQ(
      limits_with("2:memory:/\n1:cpu:/\n0::/", {{"cpu.max", "max 100000"},
                                                {"memory.max", "max"},
                                                {"cpu/cpu.cfs_quota_us", "-1"},
                                                {"cpu/cpu.cfs_period_us", "100000"},
                                                {"memory/memory.limit_in_bytes", "9223372036854771712"}}),
      machine);
}

}  // namespace
}  // namespace bergy
